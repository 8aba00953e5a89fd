//! A run in the agent's own terminal. There a turn begins when the interface takes a prompt, whoever wrote it. So a
//! prompt from elsewhere is only offered, and stays in the queue until then.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::approvals::Judging;
use super::checkpointing::CheckpointFor;
use super::turns::Turn;
use super::{AgentState, Effect, Machine, Step};
use crate::agent::RunCommand;
use crate::agent::terminal::{DeskCommand, DeskReport, Screening};
use crate::base::limits::PENDING_APPROVALS;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::config::Action;
use crate::model::event::{Decision, Delivery, Fact, Obstacle, Prompt, Terminal, by};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::policy::tools::is_call_of;
use crate::session::inbox::{PendingApproval, resolved};
use crate::session::terminals::TerminalRun;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Desk {
    obstacle: Option<Obstacle>,
    /// The id of the prompt that the interface has been offered, until it takes or declines it.
    offered: Option<String>,
    /// How many daemons have attached to the run.
    round: u64,
    /// The reports are of what happened while no daemon was attached, so the agent did not wait for us.
    is_behind: bool,
    /// The calls that a person has allowed in this turn, each with who did. The gateway doesn't ask about them again.
    #[serde(skip)]
    allowed: Vec<(ToolCall, String)>,
}

impl Machine {
    pub fn is_at_desk(&self) -> bool {
        self.desk.is_some()
    }

    pub(super) fn is_behind(&self) -> bool {
        self.desk.as_ref().is_some_and(|desk| desk.is_behind)
    }

    /// Whether the interface may have this prompt already, so that it is too late to change it.
    pub(super) fn has_given_to_desk(&self, id: &str) -> bool {
        let is_offered = self.desk.as_ref().is_some_and(|desk| desk.offered.as_deref() == Some(id));
        is_offered || self.turn.as_ref().is_some_and(|turn| turn.id == id && turn.held_at_desk.is_some())
    }

    /// Whether someone may be typing, so that a steer must not cut the turn short yet.
    pub(super) fn is_desk_in_use(&self) -> bool {
        self.desk.as_ref().is_some_and(|desk| desk.obstacle.is_some_and(|it| it != Obstacle::Dialog))
    }

    /// The terminal as clients see it.
    fn terminal(&self) -> Option<Terminal> {
        let is_due = |prompt: &Prompt| self.turn.is_none() || prompt.delivery != Delivery::Queue;
        let is_waiting = self.queue.next().is_some_and(|next| is_due(next) && !self.has_given_to_desk(&next.prompt_id));
        self.desk.as_ref().map(|desk| Terminal { obstacle: desk.obstacle.filter(|_| is_waiting) })
    }
}

impl Step<'_> {
    pub(super) fn open_terminal(&mut self, run: TerminalRun) -> Result<(), Refusal> {
        if self.session.setup.is_some() {
            return Err(Code::Invalid.because(phrase!(
                setup_not_passed,
                "The setup of this session's worktree has not passed. `longleash jobs` shows it."
            )));
        }
        if !self.session.is_asleep() {
            return Err(Code::Conflict.because(phrase!(agent_still_running, "The session's agent is still running.")));
        }
        self.session.desk = Some(Desk { obstacle: Some(Obstacle::Starting), ..Desk::default() });
        (self.session.process, self.session.is_stale) = (AgentState::Ready, false);
        self.effects.push(Effect::OpenTerminal(run));
        self.catch_up();
        // A turn that begins while no daemon runs starts from this checkpoint.
        if self.session.is_in_git {
            self.take_checkpoint(CheckpointFor::Baseline);
        }
        Ok(())
    }

    pub(super) fn catch_up(&mut self) {
        let Some(desk) = &mut self.session.desk else { return };
        (desk.round, desk.is_behind) = (desk.round + 1, true);
        let round = desk.round;
        self.send(RunCommand::Desk(DeskCommand::CatchUp(round)));
    }

    pub(super) fn desk_report(&mut self, report: DeskReport) {
        let Some(desk) = &mut self.session.desk else { return };
        match report {
            DeskReport::CaughtUp(round) if round == desk.round => {
                desk.is_behind = false;
                self.reconsider(|_| Some(false));
            }
            DeskReport::CaughtUp(_) => {}
            DeskReport::Prompted { request, text, offer } => {
                desk.offered.take_if(|id| offer.as_ref() == Some(id));
                self.prompted_at_desk(request, &text, offer);
            }
            DeskReport::Declined => desk.offered = None,
            DeskReport::Obstacle(obstacle) => desk.obstacle = obstacle,
            DeskReport::Screen { request, call } => {
                self.effects.push(Effect::Judge(vec![call.clone()]));
                self.session.judging = Some(Judging::Screen { request, call });
            }
            DeskReport::Answered { request, is_allowed } => {
                for permission in self.session.inbox.take(|it| it.request == request) {
                    self.resolve(
                        permission,
                        if is_allowed { Decision::Allow } else { Decision::Deny },
                        by::TERMINAL,
                        None,
                    );
                }
            }
        }
    }

    fn prompted_at_desk(&mut self, request: u64, text: &str, offer: Option<String>) {
        let id = offer.filter(|id| self.session.queue.get(id).is_some()).unwrap_or_else(|| {
            let typed = Prompt::plain(random::id(), text, Delivery::Queue, by::TERMINAL);
            self.log(Fact::Prompt(typed.clone()));
            self.session.queue.push(typed.clone());
            typed.prompt_id
        });
        if self.session.running_turn().is_some() {
            self.join(&id);
            return self.send(RunCommand::Desk(DeskCommand::Proceed { request, note: None }));
        }
        self.session.desk.iter_mut().for_each(|desk| desk.allowed.clear());
        let overtaken_by = self.session.queue.steers().filter(|steer| *steer != id).collect();
        self.session.turn = Some(Turn { id, overtaken_by, held_at_desk: Some(request), ..Turn::default() });
    }

    /// Offers the next prompt, if no turn is in its way.
    pub(super) fn offer_next(&mut self) {
        if let Machine { desk: Some(_), turn: None, ending: None, is_working: false, queue, .. } = &*self.session
            && let Some(prompt) = queue.next().cloned()
        {
            self.offer(prompt);
        }
    }

    pub(super) fn offer(&mut self, prompt: Prompt) {
        if let Machine { desk: Some(desk), process: AgentState::Ready, has_agent_ended: false, .. } = self.session
            && let Desk { obstacle: None, offered: offered @ None, is_behind: false, .. } = desk
        {
            *offered = Some(prompt.prompt_id.clone());
            self.send(RunCommand::Desk(DeskCommand::Offer(prompt)));
        }
    }

    /// Only a denial is logged. Any other call is logged if and when the agent asks about it.
    pub(super) fn screened(&mut self, request: u64, call: ToolCall, verdict: Verdict) {
        let mode = self.session.permission_mode();
        let verdict = mode.and_then(|mode| mode.denial(&call, &verdict)).unwrap_or(verdict);
        let screening = match (verdict.action, verdict.code) {
            _ if self.session.is_behind() => Screening::Pass,
            (Action::Deny, _) => {
                let reason = format!("Longleash denied this call. {}", verdict.message);
                let denied = PendingApproval::new(Value::Null, call.clone(), Vec::new(), verdict, call);
                self.log(denied.requested());
                self.log(resolved(denied.id, Decision::Deny, by::POLICY, None));
                Screening::Deny(reason)
            }
            (Action::Ask, Why::Rule | Why::ToolRule | Why::Destructive | Why::RiskyName) => Screening::Ask,
            (Action::Ask, why) if why.is_warning() => Screening::Ask,
            _ => Screening::Pass,
        };
        self.send(RunCommand::Desk(DeskCommand::Screened { request, screening }));
    }

    /// The gateway's own question can't be shown in the terminal, so the answer to the agent's stands for it.
    pub(super) fn allowed_at_desk(&mut self, call: &ToolCall, by: &str) {
        let Some(desk) = self.session.desk.as_mut().filter(|desk| !desk.is_behind && by != by::POLICY) else { return };
        desk.allowed.drain(..desk.allowed.len().saturating_sub(PENDING_APPROVALS));
        desk.allowed.push((call.clone(), by.into()));
        let waiting = self.session.inbox.pending().iter().find(|it| is_same_call(call, it)).map(|it| it.id.clone());
        for permission in self.session.inbox.take(|it| Some(&it.id) == waiting.as_ref()) {
            self.take_allowance(&permission);
            self.resolve(permission, Decision::Allow, by, None);
        }
    }

    /// Who has already allowed the call that the gateway asks about. Each answer counts once.
    pub(super) fn take_allowance(&mut self, at_gate: &PendingApproval) -> Option<String> {
        let allowed = &mut self.session.desk.as_mut()?.allowed;
        allowed.iter().position(|(call, _)| is_same_call(call, at_gate)).map(|place| allowed.remove(place).1)
    }

    pub(super) fn log_terminal(&mut self) {
        let terminal = self.session.terminal();
        if std::mem::replace(&mut self.session.shown_terminal, terminal) != terminal {
            self.log(Fact::TerminalChanged { terminal });
        }
    }
}

/// A changed tool or a warning is no match, because the person was not shown it.
fn is_same_call(asked: &ToolCall, at_gate: &PendingApproval) -> bool {
    let Some(gate) = at_gate.verdict.gate.as_ref().filter(|gate| gate.change.is_none()) else { return false };
    let (input, arguments) = (asked.field("rawInput"), &at_gate.shown.field("rawInput")["arguments"]);
    // Codex's input names the server and the tool too.
    let given = if input["server"] == gate.server && input["tool"] == gate.tool { &input["arguments"] } else { input };
    !at_gate.verdict.code.is_warning() && is_call_of(asked, &gate.server, &gate.tool) && given == arguments
}
