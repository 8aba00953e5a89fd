//! How a phone or a browser reaches the daemon.
//!
//! Start at `remote_access`, which runs `lan` (HTTPS on the local network) and one `tunnel` (Tailscale, Cloudflare, or
//! the client of a relay). `relay` is the other end of that client: a server that runs on another machine.

mod address;
mod certificate;
pub mod check;
mod incoming;
mod lan;
pub mod relay;
mod remote_access;
mod tunnel;

pub use address::{Address, Reach, is_local_name, is_loopback, is_own_address};
pub use incoming::{ByteStream, Ingress, NewConnection, accept};
pub use remote_access::{RemoteAccess, RemoteSetup};
pub use tunnel::TunnelState;
