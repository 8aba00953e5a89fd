//! What an agent is told about its leash.

use std::fmt::Display;
use std::sync::Arc;

use crate::config::{Openings, Settings};
use crate::model::event::Leash;
use crate::session::jobs::SessionProject;
use crate::store::sessions::SessionLocation;

pub const SHORTENED: &str = "[You no longer work inside a sandbox. The user's files and the network can be reached \
    directly, and your commands and edits may need the user's approval again.]\n\n";

/// Notices a change of the settings without reading the project's folder for every prompt.
#[derive(Default)]
pub struct FenceWatch(Option<Arc<Settings>>);

impl FenceWatch {
    /// What `settings` open in the session's fence. `None` on a short leash.
    pub fn openings(&mut self, settings: Arc<Settings>, place: &SessionLocation) -> Option<Openings> {
        let opened = (place.leash == Leash::Long).then(|| SessionProject::of(&settings, place).settings.openings())?;
        self.0 = Some(settings);
        Some(opened)
    }

    /// Like [`Self::openings`], but `None` if these are the settings that were last seen.
    pub fn news(&mut self, settings: Arc<Settings>, place: &SessionLocation) -> Option<Openings> {
        let is_known = self.0.as_ref().is_some_and(|known| Arc::ptr_eq(known, &settings));
        if is_known { None } else { self.openings(settings, place) }
    }
}

pub fn describe(Openings { read, write, ports }: &Openings) -> String {
    let quoted = |paths: &[String]| Vec::from_iter(paths.iter().map(|path| serde_json::json!(path)));
    let opened = [
        listed("You can also read", &quoted(read)),
        listed("You can also write", &quoted(write)),
        listed("You can also reach these ports of the user's localhost:", ports),
    ];
    format!(
        "[You work inside a sandbox that Longleash has built, so your commands and edits need no approval. You can write \
         in your git worktree and in $TMPDIR, and read the system and the toolchains. The user's home folder, checkout, \
         keys and local services are hidden, and what you write elsewhere fails or is lost.{} The network is reached \
         only through the proxy in $HTTPS_PROXY, and a connection to a new host waits until the user allows it. Commit \
         as usual, but don't push: the user ships your branch. If the sandbox blocks something that you need, say what \
         it is, and don't look for a way around it.]\n\n",
        opened.concat()
    )
}

fn listed(start: &str, items: &[impl Display]) -> String {
    match items.is_empty() {
        true => String::new(),
        false => format!(" {start} {}.", Vec::from_iter(items.iter().map(ToString::to_string)).join(", ")),
    }
}
