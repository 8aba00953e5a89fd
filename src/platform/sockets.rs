//! Unix sockets between our own processes, and the computer's open ports.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net;
use std::path::Path;
use std::process::Stdio;

pub use tokio::net::unix::{OwnedReadHalf as SocketReader, OwnedWriteHalf as SocketWriter};
pub use tokio::net::{UnixListener as SocketListener, UnixStream as Socket};

/// The longest path that a socket's address holds on macOS. Linux allows four bytes more.
const ADDRESS_BYTES: usize = 103;

/// Listens at `path` for this user alone, in place of any socket that a crash has left there.
pub fn listen(path: &Path) -> io::Result<SocketListener> {
    let _ = std::fs::remove_file(path);
    let (address, _link) = short_address(path)?;
    let listener = SocketListener::bind(address)?;
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

/// Listens at `path`, and returns the listening socket as the stdin for a child.
pub fn listen_for_child(path: &Path) -> io::Result<Stdio> {
    let (address, _link) = short_address(path)?;
    Ok(OwnedFd::from(net::UnixListener::bind(address)?).into())
}

/// The socket that [`listen_for_child`] made for this process.
pub fn inherited_listener() -> io::Result<SocketListener> {
    let listener = net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr()?;
    listener.set_nonblocking(true)?;
    SocketListener::from_std(listener)
}

pub async fn connect(path: &Path) -> io::Result<Socket> {
    let (address, _link) = short_address(path)?;
    Socket::connect(address).await
}

/// For a short-lived process that has no runtime.
pub fn connect_blocking(path: &Path) -> io::Result<net::UnixStream> {
    let (address, _link) = short_address(path)?;
    net::UnixStream::connect(address)
}

/// A path that is too long for an address is reached through a temporary link to its folder.
fn short_address(path: &Path) -> io::Result<(std::path::PathBuf, Option<tempfile::TempDir>)> {
    let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), path.as_os_str().len() > ADDRESS_BYTES)
    else {
        return Ok((path.into(), None));
    };
    let temporary = tempfile::tempdir_in("/tmp")?;
    let link = temporary.path().join("to");
    std::os::unix::fs::symlink(folder, &link)?;
    Ok((link.join(name), Some(temporary)))
}

/// Whether a program on this computer listens on a TCP port. Nothing is sent to it. Only Linux can tell, so elsewhere
/// this is always true.
pub fn is_listening(port: u16) -> bool {
    let (end, listening) = (format!(":{port:04X}"), "0A");
    let has_port = |table: String| {
        let mut rows = table.lines().map(|row| Vec::from_iter(row.split_whitespace()));
        rows.any(|row| matches!(row[..], [_, local, _, state, ..] if local.ends_with(&end) && state == listening))
    };
    !cfg!(target_os = "linux")
        || ["/proc/net/tcp", "/proc/net/tcp6"].iter().any(|table| std::fs::read_to_string(table).is_ok_and(has_port))
}
