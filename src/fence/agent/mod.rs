//! What an agent needs inside its fence: its program, its own state, its key and its model. Its `fence` table says which.

mod files;
mod settings;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use super::{Access, Fence, View, toolchains};
use crate::base::paths::real_path;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::config::{AgentSettings, Home};
use crate::platform::fence::HAS_NAMESPACES;
use crate::process::Launch;

/// Fails for an agent that no fence can hold.
pub fn check_agent(settings: &AgentSettings) -> Result<(), Fault> {
    let Some(place) = settings.fence_needs().tools_run_in else { return Ok(()) };
    let cause = phrase!(tools_run_outside, "this agent's tools run in {place}, which is outside any fence", place);
    Err(Fault::new(cause, phrase!(use_short_leash, "Use a short leash, or another agent.")))
}

impl Fence {
    /// Opens the fence for the agent, and adapts the agent's environment to it.
    pub fn admit(&mut self, launch: &mut Launch, home: &Home) -> Result<(), Fault> {
        check_agent(&launch.settings)?;
        let needs = launch.settings.fence_needs();
        // An argument may be the script that the program runs.
        let scripts = launch.settings.args.iter().map(Path::new).filter(|arg| arg.is_absolute());
        for file in launch.program.as_deref().into_iter().chain(scripts) {
            toolchains::installation_of(file).into_iter().for_each(|path| self.open(path, Access::Read));
        }
        self.show(home.agents_folder(), Access::Read);
        let moved = self.show_agents_files(&needs, launch, HAS_NAMESPACES)?;

        let mut view = self.view();
        // Writing a copy doesn't change the user's file.
        view.mounts.retain(|mount| mount.source.is_none());
        let setting = |source: &str| users_setting(source, launch, &view);
        let variable = |name: &str| Some(launch.env.get(OsStr::new(name))?.to_str()?.to_owned());
        let named = |value: &str| Some(value.strip_prefix("{env:")?.strip_suffix('}')?.to_owned());
        let urls = needs.addresses.iter().flat_map(|it| setting(it).unwrap_or_else(|| Vec::from_iter(variable(it))));
        let urls = urls.filter_map(|url| named(&url).map_or(Some(url), |name| variable(&name)));
        let model = BTreeSet::from_iter(needs.hosts.iter().cloned().chain(urls.filter_map(|url| host_and_port(&url))));
        if let Some(network) = &mut self.network {
            network.model = model.into_iter().collect();
        }

        let keys = needs.keys.iter().flat_map(|it| setting(it).unwrap_or_else(|| vec![it.clone()]));
        let mut keys = BTreeSet::from_iter(keys.map(|key| named(&key).unwrap_or(key)));
        keys.extend(launch.settings.env.keys().chain(launch.settings.billing_keys.iter().flatten()).cloned());
        self.adapt(&mut launch.env, |name| keys.contains(name));
        launch.env.extend(moved);
        for (name, value) in needs.env {
            launch.env.insert(name.into(), launch.expand(&value).into());
        }
        Ok(())
    }
}

/// The values of the setting `FILE#a.b`, or `None` if `source` is not a setting. A file that the agent can write has
/// none, or the agent could choose its own hosts and keys for its next start.
fn users_setting(source: &str, launch: &Launch, view: &View) -> Option<Vec<String>> {
    let (file, keys) = source.split_once('#')?;
    let file = launch.expand(file);
    let is_safe = |path: &Path| real_path(path).is_some_and(|real| view.access(&real) != Access::Write);
    let is_users = file.is_absolute() && file.ancestors().all(is_safe);
    Some(if is_users { settings::texts_at(&file, keys) } else { Vec::new() })
}

fn host_and_port(url: &str) -> Option<String> {
    let url = url::Url::parse(url.trim()).ok()?;
    Some(format!("{}:{}", url.host_str().filter(|host| !host.contains('*'))?, url.port_or_known_default()?))
}
