//! A computer with stand-ins for a service manager.

use std::fs;
use std::path::PathBuf;

use super::{BINARY, Computer, PYTHON};

pub const SYSTEMD: &[&str] = &["systemctl", "loginctl"];
pub const LAUNCHD: &[&str] = &["launchctl"];
/// A folder's name that needs quoting in a unit file.
pub const ODD_NAME: &str = "내 것 100%h & co";
/// A folder's name with the characters that a unit file, a plist or a shell treats specially.
pub const ODDEST_NAME: &str = r#"내 것 100%h $HOME ${X} "a" 'b' \n &amp; <c>"#;

/// The unit as the releases before agents had hosts wrote it.
pub fn as_released(unit: &str) -> String {
    let (before, rest) = unit.split_once("# Agents outlive").unwrap();
    let (_, after) = rest.split_once("esac'").unwrap();
    format!("{before}# The daemon ends its agents itself, and only what is left is killed.\nKillMode=mixed{after}")
}

impl Computer {
    /// Puts `script_manager.py` on the PATH under each of these names.
    pub fn managed_by(tools: &[&str]) -> Self {
        let it = Self::new();
        let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_manager.py");
        for tool in tools {
            it.program(&format!("bin/{tool}"), &format!("#!/bin/sh\nexec '{}' '{stand_in}' {tool} \"$@\"\n", *PYTHON));
        }
        fs::create_dir(it.root.join("manager")).unwrap();
        it.configure(&it.agent("script", ""));
        it
    }

    pub fn rename_home(&mut self, name: &str) {
        let home = self.root.join(name);
        fs::rename(&self.home, &home).unwrap();
        self.home = home;
    }

    /// Links the binary into `folder`, installs the service through that link, and returns the link.
    pub fn install_service_from(&self, folder: &str) -> PathBuf {
        let program = self.root.join(folder).join("longleash");
        fs::create_dir(program.with_file_name("")).unwrap();
        std::os::unix::fs::symlink(BINARY, &program).unwrap();
        let path = std::env::join_paths([self.root.join(folder), self.root.join("bin")]).unwrap();
        let mut install = self.command(&["service", "install"]);
        let ran = install.env("PATH", path).env("API_KEY", "sk-of-the-terminal").output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        program
    }
}
