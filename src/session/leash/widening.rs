//! Opening a fence further, and proposing what to open for something that it has blocked.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::FOLDER_ENTRIES;
use crate::base::paths::{expand_home, real_path};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::clip;
use crate::config::{Action, Kind, OwnFiles, ProjectPath, Rule, Settings};
use crate::model::event::BlockedKind;
use crate::platform::fence::{LOWEST_PORT, SYSTEM_FOLDERS, SYSTEM_SECRETS};
use crate::platform::is_home_or_above;
use crate::policy::{self, Context, hosts};
use crate::session::Sessions;
use crate::session::jobs::SessionProject;
use crate::session::projects::ProjectChange;
use crate::store::rules;
use crate::store::sessions::SessionLocation;

/// Outside the home folder, these hold sockets, devices, the data of services, and other users' files.
const NEVER_PROPOSED: &str = "/dev /proc /run /var /tmp /private /root /home /Users /boot";
/// Programs that run outside the fence are found in folders with these names.
const PROGRAM_FOLDERS: [&str; 3] = ["bin", "sbin", "node_modules"];

/// One thing to open to every long leash in a project. A `read`, a `write` or a `port` joins the project's settings,
/// and a `host` or an `address` becomes a rule.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Widening {
    pub kind: BlockedKind,
    /// The path, the port's number or the host.
    pub subject: String,
}

impl Sessions {
    pub async fn widen_fence(
        &self,
        session: &str,
        Widening { kind, subject }: Widening,
        by: &str,
    ) -> Result<(), Refusal> {
        // Two taps at once must not each write a list that lacks the other's entry.
        let _alone = self.widening.lock().await;
        let table = SessionProject::of(&self.agents.config.current(), &self.folders.place(session)?);
        let path = table.folder.to_string_lossy().into_owned();
        let (mut change, opened) = (ProjectChange { path, ..ProjectChange::default() }, table.settings);
        match kind {
            BlockedKind::Read => change.read = Some([opened.read, vec![subject]].concat()),
            BlockedKind::Write => change.write = Some([opened.write, vec![subject]].concat()),
            BlockedKind::Port => {
                let no_port = |_| {
                    Code::Invalid.because(phrase!(
                        bad_port,
                        "{port:?} is no port's number.",
                        port = clip(&subject, 100)
                    ))
                };
                change.ports = Some([opened.ports, vec![subject.parse().map_err(no_port)?]].concat());
            }
            BlockedKind::Host | BlockedKind::Address => {
                return self.rules.add(Rule { project: Some(change.path), ..rule_for(&subject) }, by).await.map(drop);
            }
        }
        self.projects().change(change, by).await.map(drop)
    }
}

fn rule_for(host: &str) -> Rule {
    Rule { host: Some(host.into()), ..Rule::allowing(Kind::Fetch) }
}

/// Compares what a session's fence has blocked with the settings as they are now.
pub struct Advisor<'a> {
    place: &'a SessionLocation,
    settings: Arc<Settings>,
    table: SessionProject,
    session_rules: Vec<Rule>,
    own: OwnFiles,
    daemon_port: Option<u16>,
}

impl<'a> Advisor<'a> {
    pub fn new(all: &Sessions, session: &str, place: &'a SessionLocation) -> Result<Self, Refusal> {
        let (settings, own) = (all.agents.config.current(), all.rules.own_files());
        let session_rules = all.store.read_inline(|db| rules::of_session(db, session))?;
        let (table, daemon_port) = (SessionProject::of(&settings, place), all.agents.launcher.home.daemon_port());
        Ok(Self { place, settings, table, session_rules, own, daemon_port })
    }

    /// The rules that hold for this session.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        let context = self.context();
        self.settings.policy.rules.iter().chain(&self.session_rules).filter(move |rule| context.is_bound_by(rule))
    }

    pub fn allows_any_host(&self) -> bool {
        self.action_for("any.invalid", None) == Action::Allow
    }

    pub fn is_open(&self, kind: BlockedKind, subject: &str) -> bool {
        let opened = &self.table.settings;
        let holds =
            |folder: &String| real_path(&expand_home(folder)).is_some_and(|it| Path::new(subject).starts_with(it));
        let names_it = |rule: &Rule| rule.host.as_deref() == Some(subject);
        match kind {
            BlockedKind::Read => opened.read.iter().chain(&opened.write).any(holds),
            BlockedKind::Write => opened.write.iter().any(holds) && !Path::new(subject).starts_with(&self.table.top),
            BlockedKind::Port => subject.parse().is_ok_and(|port| opened.ports.contains(&port)),
            BlockedKind::Host => self.action_for(subject, None) == Action::Allow,
            BlockedKind::Address => self.rules().any(names_it) && self.action_for(subject, None) == Action::Allow,
        }
    }

    pub fn widening(&self, kind: BlockedKind, subject: &str) -> Option<Widening> {
        let subject = match kind {
            BlockedKind::Read | BlockedKind::Write => ProjectPath::of(&self.path_to_open(kind, subject.as_ref())?).0,
            BlockedKind::Port => {
                subject.parse().ok().filter(|port| *port >= LOWEST_PORT && Some(*port) != self.daemon_port)?.to_string()
            }
            BlockedKind::Host | BlockedKind::Address => {
                let rule = Some(rule_for(subject)).filter(|rule| rule.check().is_ok() && !subject.contains('*'))?;
                (self.action_for(subject, Some(rule)) == Action::Allow).then(|| subject.into())?
            }
        };
        Some(Widening { kind, subject })
    }

    /// The agent's own text may have named this path, so nothing is proposed that could hold a key or run outside.
    fn path_to_open(&self, kind: BlockedKind, blocked: &Path) -> Option<PathBuf> {
        let path = blocked.ancestors().find(|path| path.exists())?.canonicalize().ok()?;
        let is_in = |folders: &str| folders.split(' ').any(|folder| path.starts_with(folder));
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_ordinary = match home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(below) => !below.starts_with("Library"),
            None => !is_in(NEVER_PROPOSED) && !is_in(SYSTEM_SECRETS),
        };
        let below_home = home.as_ref().and_then(|home| path.strip_prefix(home).ok()).unwrap_or(&path);
        let may_run_outside = is_in(SYSTEM_FOLDERS)
            || below_home.iter().any(|name| PROGRAM_FOLDERS.iter().any(|it| name == *it))
            || path.starts_with(&self.table.top);
        let entries = path.read_dir().into_iter().flatten().flatten();
        let is_harmless = is_ordinary
            && (path.is_file() || path.is_dir())
            && !below_home.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
            && !policy::has_secret_name(below_home)
            && !entries.take(FOLDER_ENTRIES).any(|entry| policy::has_secret_name(entry.file_name().as_ref()))
            && !is_home_or_above(&path)
            && !self.table.top.starts_with(&path)
            && !self.own.overlaps(&path)
            && (kind == BlockedKind::Read || !may_run_outside);
        is_harmless.then_some(path)
    }

    fn action_for(&self, host: &str, more: Option<Rule>) -> Action {
        let more = Vec::from_iter(self.session_rules.iter().cloned().chain(more));
        hosts::judge(host, &self.settings.policy, &more, &self.context()).map_or(Action::Deny, |it| it.action)
    }

    fn context(&self) -> Context<'_> {
        Context::new(&self.place.agent, self.place.cwd.as_ref(), self.place.project().as_ref(), &self.own)
    }
}
