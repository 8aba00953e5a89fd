//! An agent's models, modes and other options, for a session that has not started yet.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::agents::{Agents, default_folder};
use crate::agent::{Run, RunCommand, RunReport};
use crate::base::limits::NAME_CHARS;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::clip;
use crate::model::event::{ChosenOptions, SessionOption};
use crate::store::{Store, sessions};

/// How many agents may be running only to be asked.
const ASKED_AT_ONCE: usize = 2;

/// ACP tells an agent's options only in a session. So they come from the agent's latest one, or from a brief one that
/// gets no prompt.
#[derive(Clone)]
pub struct AgentOptions {
    agents: Agents,
    store: Store,
    /// Each agent's last answer.
    asked: Arc<Mutex<HashMap<String, Vec<SessionOption>>>>,
    asking: Arc<Semaphore>,
}

impl AgentOptions {
    pub(super) fn new(agents: Agents, store: Store) -> Self {
        Self { agents, store, asked: Arc::default(), asking: Arc::new(Semaphore::new(ASKED_AT_ONCE)) }
    }

    pub async fn list(&self, agent: &str, refresh: bool) -> Result<Vec<SessionOption>, Refusal> {
        self.agents.offered(agent).await?;
        match self.known(agent)?.into_iter().next() {
            Some(known) if !refresh => Ok(known),
            _ => self.ask(agent, &self.agents.folder(agent, &default_folder(), None).await?, Default::default()).await,
        }
    }

    /// Refuses what the agent doesn't offer, so that no task runs with another model than was asked for. Returns the
    /// choices by the agent's own ids.
    pub async fn check(&self, agent: &str, cwd: &str, wanted: ChosenOptions) -> Result<ChosenOptions, Refusal> {
        if wanted.is_empty() {
            return Ok(wanted);
        }
        if let Some(chosen) = self.known(agent)?.iter().find_map(|known| resolve(known, &wanted).ok()) {
            return Ok(chosen);
        }
        // What is known may be out of date, and an option may exist only in this folder or with this model.
        let mut offered = self.ask(agent, cwd, wanted.clone()).await?;
        let by_own_id = wanted.iter().filter_map(|(id, value)| Some((find(&offered, id)?.id.clone(), value.clone())));
        let by_own_id: ChosenOptions = by_own_id.collect();
        if resolve(&offered, &wanted).is_err() && by_own_id.keys().any(|id| !wanted.contains_key(id)) {
            offered = self.ask(agent, cwd, by_own_id).await?;
        }
        resolve(&offered, &wanted).map_err(|cause| {
            Code::Invalid.because(phrase!(
                options_refused,
                "Can't use those options with agent {agent:?}: {cause}.",
                agent,
                cause
            ))
        })
    }

    fn known(&self, agent: &str) -> Result<Vec<Vec<SessionOption>>, Refusal> {
        let latest = self.store.read_inline(|db| sessions::latest_options(db, agent))?;
        Ok(latest.into_iter().chain(self.asked.lock().get(agent).cloned()).collect())
    }

    async fn ask(&self, agent: &str, cwd: &str, chosen: ChosenOptions) -> Result<Vec<SessionOption>, Refusal> {
        let _permit = self.asking.acquire().await;
        let mut spec = self.agents.spec(agent, cwd).await?;
        spec.memory.chosen = chosen;
        let (mut run, mut options, mut problem) = (Run::start(spec), None, None);
        while let Some(reports) = run.reports.recv().await {
            for report in reports {
                match report {
                    RunReport::Options(list) => options = Some(list),
                    RunReport::Ready(_) => run.send(RunCommand::Stop),
                    RunReport::Exited { failure } => problem = failure.map(|notice| notice.message),
                    _ => {}
                }
            }
        }
        let silent = || {
            phrase!(
                options_unknown,
                "Agent {agent:?} didn't tell its options. `longleash doctor {agent}` says why.",
                agent
            )
        };
        let options = options.ok_or_else(|| Code::Invalid.because(problem.unwrap_or_else(silent)))?;
        self.asked.lock().insert(agent.into(), options.clone());
        Ok(options)
    }
}

/// An option may be named by its category too, so that `model` and `mode` work with every agent.
fn find<'a>(offered: &'a [SessionOption], id: &str) -> Option<&'a SessionOption> {
    offered.iter().find(|it| it.id == id).or_else(|| offered.iter().find(|it| it.category.as_deref() == Some(id)))
}

fn resolve(offered: &[SessionOption], wanted: &ChosenOptions) -> Result<ChosenOptions, Phrase> {
    let mut chosen = ChosenOptions::new();
    for (id, value) in wanted {
        let option =
            find(offered, id).ok_or_else(|| match &Vec::from_iter(offered.iter().map(|it| it.id.as_str()))[..] {
                [] => phrase!(offers_no_options, "the agent offers no options"),
                ids => phrase!(
                    no_such_option,
                    "the agent offers no option {id:?}, only: {known}",
                    id = clip(id, NAME_CHARS),
                    known = ids.join(", ")
                ),
            })?;
        option.check(value)?;
        if chosen.insert(option.id.clone(), value.clone()).is_some_and(|other| other != *value) {
            return Err(phrase!(option_given_twice, "its option {id:?} was given two values", id = option.id));
        }
    }
    Ok(chosen)
}
