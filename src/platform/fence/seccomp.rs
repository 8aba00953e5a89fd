//! The system calls that reach past Linux's namespaces.

use std::io::{self, Write};
use std::os::fd::OwnedFd;

use nix::libc;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Marks a call of the x32 ABI, which has numbers of its own.
const X32: i64 = 0x4000_0000;

/// A pipe from which bubblewrap reads the filter.
pub fn filter() -> io::Result<OwnedFd> {
    let (reader, mut writer) = io::pipe()?;
    let program = program().map_err(io::Error::other)?;
    let bytes =
        |it: &seccompiler::sock_filter| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat();
    writer.write_all(&Vec::from_iter(program.iter().flat_map(bytes)))?;
    Ok(reader.into())
}

/// The kernel's keyrings hold logins, such as Kerberos tickets. A vsock leads to the host of a virtual machine, and
/// io_uring can open one without calling `socket`. Programs take `ENOSYS` for an older kernel, and do without.
fn program() -> Result<BpfProgram, BackendError> {
    let is_vsock = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?;
    let always = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];
    let rules = always.map(|call| (call, Vec::new())).into_iter();
    let rules = rules.chain([(libc::SYS_socket, vec![SeccompRule::new(vec![is_vsock])?])]);
    let rules = rules.flat_map(|(call, when)| [(call | X32, when.clone()), (call, when)]);
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}
