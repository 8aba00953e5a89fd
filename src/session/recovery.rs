//! Taking over from the last daemon: attaching to the hosts that it left, and ending whatever else it left running.

use std::sync::Arc;

use futures_util::future::join_all;

use super::checkpoints;
use super::exchange::Exchange;
use super::jobs::run_of;
use super::machine::Machine;
use super::owner::Services;
use super::runs::LiveRun;
use crate::base::daemon_log::log;
use crate::model::event::{CancelCause, Fact, JobState, Status, by, stop};
use crate::platform::ProcessIdentity;
use crate::process::Family;
use crate::session::inbox::cancelled;
use crate::store::jobs::UnfinishedJob;
use crate::store::runs::{self, RunChange, StoredRun};
use crate::store::sessions::{self, SessionLocation};
use crate::store::{self, approvals, processes, transcript, turns};

/// A session that was awake when the last daemon ended.
pub struct Recovered {
    pub session: String,
    pub place: SessionLocation,
    pub machine: Machine,
    pub exchange: Exchange,
    /// `None` if the session had no agent, or if its host had not been started yet.
    pub live: Option<LiveRun>,
    pub has_agent_ended: bool,
}

/// The hosts of the `jobs` are left running, for [`super::jobs::Jobs`] to attach to.
pub async fn recover(services: &Services, jobs: &[UnfinishedJob]) -> store::Result<Vec<Recovered>> {
    let Services { store, runs: live_runs, .. } = services;
    let (stored, mut families) = store.read(|db| Ok((runs::list(db)?, processes::list(db)?))).await?;
    let mut recovered = Vec::new();
    for run in stored {
        match take_over(services, &run, &families).await {
            Ok(session) => recovered.push(session),
            Err(error) => log(format_args!("Can't go on with session {}, so its turn is ended: {error}", run.session)),
        }
    }
    let is_taken_over = |run: &String| {
        recovered.iter().any(|it| it.live.is_some() && it.exchange.run.as_ref() == Some(run))
            || jobs.iter().any(|it| run_of(&it.session, &it.job.id) == *run)
    };
    families.retain(|(run, _)| !is_taken_over(run));
    let end = async |(run, leader)| Family::new(Arc::new(store.clone()), run, leader, None).end().await;
    join_all(families.into_iter().map(end)).await;
    // A host that is on no record, as after a restore, ends by itself once its socket is gone.
    live_runs.hosts.runs().iter().filter(|run| !is_taken_over(run)).for_each(|run| live_runs.hosts.remove(run));
    close_the_rest(services, &recovered).await?;
    Ok(recovered)
}

async fn take_over(
    Services { store, runs, .. }: &Services,
    stored: &StoredRun,
    families: &[(String, Option<ProcessIdentity>)],
) -> anyhow::Result<Recovered> {
    let (session, (machine, exchange)) = (stored.session.clone(), Exchange::read(stored)?);
    let saved = store.read_inline(|db| sessions::saved(db, &session))?;
    let saved = saved.ok_or_else(|| anyhow::anyhow!("it is not in the database"))?;
    let place = saved.place.clone();
    let call_in_log = |id: &str| store.read_inline(|db| transcript::call(db, &session, id)).ok().flatten();
    let machine = machine.completed(saved, call_in_log);
    let (mut live, mut has_agent_ended) = (None, false);
    if let Some(run) = &stored.run {
        let socket = runs.hosts.attach(run, exchange.handled, exchange.commanded).await;
        has_agent_ended = socket.is_none()
            && (stored.host.is_some() || machine.is_at_desk() || stored.handled > 0 || runs.hosts.has_remains(run));
        if socket.is_some() || has_agent_ended {
            let agent = families.iter().find(|(id, _)| id == run).and_then(|(_, leader)| *leader);
            live = Some(runs.take_over(run, stored, &place, socket, agent));
        }
    }
    Ok(Recovered { session, place, machine, exchange, live, has_agent_ended })
}

/// Closes the turns and approvals that no stored machine accounts for, as in a database of format 1.
async fn close_the_rest(Services { store, repos, .. }: &Services, recovered: &[Recovered]) -> store::Result<()> {
    let (mut awake, pending) = store.read(|db| Ok((sessions::awake(db)?, approvals::pending(db)?))).await?;
    let withdrawn = |session: Option<&str>| {
        let asked = pending.iter().filter(|approval| approval.session.as_deref() == session);
        Vec::from_iter(asked.map(|approval| cancelled(approval.id.clone(), CancelCause::Restart, by::DAEMON)))
    };
    if pending.iter().any(|approval| approval.session.is_none()) {
        store.append_to(None, withdrawn(None).into()).await?;
    }
    awake.retain(|session| recovered.iter().all(|it| it.session != session.id));
    // A session that only waits for its setup has lost nothing.
    awake.retain(|session| session.setup.as_ref().is_none_or(|setup| setup.state != JobState::Running));
    for session in awake {
        let mut facts = withdrawn(Some(&session.id));
        if let Some(cut) = store.read_inline(|db| turns::list(db, &session.id))?.into_iter().find(|turn| turn.running) {
            let after = match &cut.before {
                Some(before) => checkpoints::take(store, repos, &session.id, Some(before)).await.map(Some),
                None => Ok(None),
            };
            facts.extend(after.as_ref().err().map(checkpoints::failure));
            facts.push(checkpoints::turn_ended(cut.id, stop::INTERRUPTED.into(), after.unwrap_or_default()));
        }
        facts.extend(
            session.queue.iter().any(|prompt| !prompt.held && prompt.not_before.is_none()).then_some(Fact::QueueHeld),
        );
        facts.push(Fact::Status { status: Status::Asleep });
        store.append_in_run(&session.id, facts, Some(RunChange::Asleep)).await?;
    }
    Ok(())
}
