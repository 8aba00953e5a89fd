//! What a session's fence allows, and what it has blocked.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FenceRecord;
use super::widening::{Advisor, Widening};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal, blocking};
use crate::config::{Action, Openings};
use crate::fence::Access;
use crate::model::event::{BlockedKind, Leash, Status};
use crate::session::jobs::SessionProject;
use crate::session::{Sessions, fencing};
use crate::store::leashes::{self, StoredBlock};
use crate::store::sessions;

/// On a short leash there is no fence, so only `project` and `opened` say anything.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FenceReport {
    pub leash: Leash,
    /// The paths that the agent could read when it last started, besides those of `write`.
    pub read: Vec<String>,
    /// The paths that the agent could write when it last started.
    pub write: Vec<String>,
    /// The hosts of the agent's model.
    pub model: Vec<String>,
    /// The hosts that a rule allows. `*` stands for every public host. Any other host asks.
    pub hosts: Vec<String>,
    /// The folder whose `[projects]` table applies.
    pub project: String,
    /// What that table opens now.
    pub opened: Openings,
    /// True if the running agent started with other openings. It is restarted before its next prompt.
    pub awaits_restart: bool,
    /// Newest first.
    pub blocked: Vec<Blocked>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = FenceBlock)]
pub struct Blocked {
    pub kind: BlockedKind,
    pub subject: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// True if the settings have opened it since.
    pub is_open: bool,
    /// What would open it. Null if it is open, if it may hold keys or run outside the fence, or if a rule denies it.
    #[schema(required)]
    pub widening: Option<Widening>,
}

impl Sessions {
    pub async fn fence_report(&self, session: String) -> Result<FenceReport, Refusal> {
        let (place, settings) = (self.folders.place(&session)?, self.agents.config.current());
        let table = SessionProject::of(&settings, &place);
        let (project, opened) = (table.folder.to_string_lossy().into(), table.settings.openings());
        let report = FenceReport { leash: place.leash, project, opened, ..FenceReport::default() };
        if place.leash == Leash::Short || place.worktree.is_none() {
            return Ok(report);
        }
        let record = match FenceRecord::load(&place) {
            Some(record) => record,
            None => {
                let fence = fencing::describe(&self.agents.launcher, &settings, &session, &place).await;
                let fence =
                    fence.map_err(|fault| Code::NoFence.because(phrase!(cant_tell, "Can't tell: {fault}", fault)))?;
                fence.map(|fence| FenceRecord::of(&fence, &settings, &place)).unwrap_or_default()
            }
        };
        let all = self.clone();
        blocking(move || {
            let stored = all.store.read_inline(|db| leashes::blocked(db, &session))?;
            let status = all.store.read_inline(|db| sessions::get(db, &session))?.map(|it| it.status);
            let (view, advisor) = (record.view(), Advisor::new(&all, &session, &place)?);
            let paths = |access| {
                let mounts = view.mounts.iter().filter(|mount| mount.access == access);
                mounts.map(|mount| mount.path.to_string_lossy().into()).collect()
            };
            let blocked = stored.into_iter().map(|StoredBlock { kind, subject, at }| {
                let is_open = advisor.is_open(kind, &subject);
                let widening = advisor.widening(kind, &subject).filter(|_| !is_open);
                Blocked { kind, subject, at, is_open, widening }
            });
            let allowing = advisor.rules().filter(|rule| rule.action == Action::Allow);
            let mut hosts = Vec::from_iter(allowing.filter_map(|rule| rule.host.clone()));
            hosts.extend(advisor.allows_any_host().then(|| "*".into()));
            Ok(FenceReport {
                read: paths(Access::Read),
                write: paths(Access::Write),
                hosts,
                awaits_restart: record.opened != report.opened
                    && !matches!(status, Some(Status::Asleep | Status::Failed)),
                blocked: blocked.collect(),
                model: record.model,
                ..report
            })
        })
        .await
    }
}
