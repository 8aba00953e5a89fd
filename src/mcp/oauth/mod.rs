//! Signing in to a remote MCP server with OAuth, and keeping its tokens fresh.

pub mod account;
pub mod authority;
mod guard;
mod login;

pub use login::{Callback, Login, Logins, cant_sign_in};
