//! What an agent needs inside its fence: its program, its own state, its key and its model.

use std::path::Path;

use super::{Access, Fence, toolchains};
use crate::config::Home;
use crate::process::Launch;

impl Fence {
    /// Opens the fence for the agent, and adapts the agent's environment to it.
    pub fn admit(&mut self, launch: &mut Launch, home: &Home) {
        // An argument may be the script that the program runs.
        let scripts = launch.settings.args.iter().map(Path::new).filter(|arg| arg.is_absolute());
        for file in launch.program.as_deref().into_iter().chain(scripts) {
            toolchains::installation_of(file).into_iter().for_each(|path| self.open(path, Access::Read));
        }
        self.show(home.agents_folder(), Access::Read);
        let (settings, keys) = (&launch.settings, launch.settings.billing_keys.as_deref().unwrap_or_default());
        self.adapt(&mut launch.env, |name| settings.env.contains_key(name) || keys.iter().any(|key| key == name));
    }
}
