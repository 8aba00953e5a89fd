//! The fence on Linux. Landlock would need no other program, but it forbids mounts, and so breaks Codex's own sandbox.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Access, Mount, View};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::platform::{on_path, path_of};

/// There is no `--die-with-parent`, as a turn outlives the daemon, and no `--new-session`, as the caller detaches the
/// command. Root would keep its capabilities without `--cap-drop`.
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --cap-drop ALL --dev /dev --proc /proc --chdir /";

pub fn command(view: &View, path: &OsStr) -> Result<Command, Fault> {
    let program = on_path("bwrap", path).ok_or_else(|| {
        let fix = phrase!(
            install_bubblewrap,
            "Install it, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`."
        );
        Fault::new(phrase!(no_bubblewrap, "bubblewrap is not installed"), fix)
    })?;
    let (mut command, mut emptied) = (Command::new(program), vec![Path::new("/")]);
    command.args(ISOLATION.split(' '));
    #[cfg(target_os = "linux")]
    super::pass(
        command.arg("--seccomp"),
        super::seccomp::filter().map_err(|error| explain_failure(&error.to_string()))?,
    );
    for Mount { path, access, source } in &view.mounts {
        let source = source.as_ref().unwrap_or(path);
        match access {
            Access::Read => command.arg("--ro-bind").arg(source),
            Access::Write => command.arg("--bind").arg(source),
            Access::Scratch => command.arg("--tmpfs"),
            Access::Hidden if path.is_dir() => {
                emptied.push(path);
                command.arg("--tmpfs")
            }
            Access::Hidden => command.args(["--ro-bind", "/dev/null"]),
        }
        .arg(path);
    }
    for (link, target) in &view.links {
        command.arg("--symlink").args([target, link]);
    }
    // A socket takes connections even through a read-only mount.
    let is_shown = |socket: &PathBuf| matches!(view.access(socket), Access::Read | Access::Write);
    for socket in bound_sockets().into_iter().filter(is_shown) {
        command.args(["--ro-bind", "/dev/null"]).arg(socket);
    }
    // This comes last, because the mount points inside these folders have to be made first.
    for folder in emptied {
        command.arg("--remount-ro").arg(folder);
    }
    command.arg("--");
    Ok(command)
}

/// The files of the Unix sockets that are open in our own network namespace, which no fenced program's are.
fn bound_sockets() -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let lines = table.split(|byte| *byte == b'\n');
    let named = BTreeSet::from_iter(lines.filter_map(|line| Some(&line[memchr::memmem::find(line, b" /")? + 1..])));
    let real = named.into_iter().filter_map(|name| path_of(name).canonicalize().ok());
    real.filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_socket())).collect()
}

pub fn explain_failure(stderr: &str) -> Fault {
    explain_with(stderr, |name| fs::read_to_string(Path::new("/proc/sys").join(name)).unwrap_or_default())
}

fn explain_with(stderr: &str, sysctl: impl Fn(&str) -> String) -> Fault {
    let is = |name, value| sysctl(name).trim() == value;
    let is_about_namespaces = ["namespace", "uid map", "loopback", "mount proc"].iter().any(|it| stderr.contains(it));
    let fix = match () {
        () if !is_about_namespaces => {
            phrase!(try_bubblewrap, "Check that `bwrap --ro-bind / / --unshare-all true` works in a terminal.")
        }
        () if is("kernel/apparmor_restrict_unprivileged_userns", "1") => {
            phrase!(
                apparmor_profile,
                "AppArmor keeps it from making a user namespace, as on Ubuntu 24.04. Give it a profile: `echo 'abi \
                 <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) {{ userns, }}' | sudo tee \
                 /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`."
            )
        }
        () if is("kernel/unprivileged_userns_clone", "0") => {
            phrase!(
                allow_userns_clone,
                "User namespaces are turned off. Run `sudo sysctl kernel.unprivileged_userns_clone=1`."
            )
        }
        () if is("user/max_user_namespaces", "0") => {
            phrase!(
                raise_max_namespaces,
                "User namespaces are turned off. Run `sudo sysctl user.max_user_namespaces=10000`."
            )
        }
        () => phrase!(
            leave_container,
            "It needs user namespaces, which a container usually forbids. Run Longleash outside the container."
        ),
    };
    Fault::new(phrase!(bubblewrap_failed, "bubblewrap can't build the fence ({stderr})", stderr), fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_forbid_namespaces_gets_its_own_fix() {
        let denied = "bwrap: setting up uid map: Permission denied";
        for (stderr, setting, value, fix) in [
            (denied, "kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser"),
            (denied, "kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
            (denied, "user/max_user_namespaces", "0\n", "max_user_namespaces=10000"),
            (denied, "", "", "container"),
            ("bwrap: Can't find source path /x", "kernel/apparmor_restrict_unprivileged_userns", "1\n", "terminal"),
        ] {
            let fault = explain_with(stderr, |name| if name == setting { value.into() } else { String::new() });
            assert!(fault.detail.contains(stderr) && fault.fix.contains(fix), "{fault}");
        }
    }
}
