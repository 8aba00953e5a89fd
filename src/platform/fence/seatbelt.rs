//! The fence on macOS, as a profile for `sandbox-exec`. In a profile, the last rule that matches decides.

use std::ffi::OsString;
use std::process::Command;

use super::{Access, View};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;

/// The services are those that look up users, log, and check certificates. The keychain's, the pasteboard's and Launch
/// Services, which would open any app outside the fence, are left out.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
    "com.apple.system.notification_center" "com.apple.logd" "com.apple.trustd.agent" "com.apple.bsd.dirhelper"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper")
    (subpath "/dev/fd") (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow system-socket (socket-domain AF_UNIX))
"#;

pub fn command(view: &View, ports: &[u16]) -> Command {
    let (mut command, mut profile) = (Command::new("/usr/bin/sandbox-exec"), BASE.to_owned());
    for (number, mount) in view.mounts.iter().enumerate() {
        // A path is passed as a parameter, so that no character in it can be taken for part of the profile.
        command.arg("-D").arg(OsString::from_iter([format!("P{number}=").as_ref(), mount.path.as_os_str()]));
        let below = format!("(subpath (param \"P{number}\"))");
        profile += &match mount.access {
            Access::Hidden | Access::Scratch => format!("(deny file-read-data file-read-xattr file-write* {below})\n"),
            Access::Read => format!("(allow file-read-data file-read-xattr {below})\n(deny file-write* {below})\n"),
            Access::Write => format!("(allow file-read-data file-read-xattr file-write* {below})\n"),
        };
        if mount.access == Access::Write {
            // The folder itself stays where it is, or a link could take its place before the next fence is built.
            profile += &format!(
                "(deny file-write-unlink (require-all (literal (param \"P{number}\")) (vnode-type DIRECTORY)))\n"
            );
        }
    }
    profile.extend(ports.iter().map(|port| format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n")));
    command.args(["-p", &profile, "--"]);
    command
}

pub fn explain_failure(stderr: &str) -> Fault {
    let fix = phrase!(
        leave_other_sandbox,
        "Seatbelt can't be used from inside another sandbox. Start Longleash from a terminal or as a service."
    );
    Fault::new(phrase!(seatbelt_failed, "Seatbelt can't build the fence ({stderr})", stderr), fix)
}

#[cfg(test)]
mod tests {
    use super::super::Mount;
    use super::*;

    #[test]
    fn a_path_is_never_part_of_the_profile_and_a_deeper_one_comes_later() {
        let mount = |path: &str, access| Mount { path: path.into(), access, source: None };
        let mounts = vec![mount("/a\") (allow default", Access::Write), mount("/a/settings", Access::Read)];
        let command = command(&View { mounts, links: Vec::new() }, &[5432]);
        let args = Vec::from_iter(command.get_args().map(|arg| arg.to_str().unwrap()));
        assert_eq!(args[..5], ["-D", "P0=/a\") (allow default", "-D", "P1=/a/settings", "-p"]);
        let place = |rule: &str| args[5].find(rule).unwrap();
        assert!(place(r#"file-write* (subpath (param "P0"))"#) < place(r#"(deny file-write* (subpath (param "P1"))"#));
        assert!(!args[5].contains("allow default") && args[5].ends_with("(remote ip \"localhost:5432\"))\n"));
    }
}
