//! Plays moves on a machine as its owner would, and checks the rules of approvals, checkpoints, timers and outages.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;

use super::agent::Agent;
use super::moves::{AgentMove, Edit, Flavour, Loss, Move};
use super::oracle::{Oracle, Process};
use crate::agent::{RunCommand, RunReport};
use crate::base::phrase::Phrase;
use crate::config::Action;
use crate::model::event::{Counts, Decision, Delivery, Fact, Prompt, Status, Undo};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::session::checkpoints::Checkpoint;
use crate::session::inbox::{Reply, Ruling};
use crate::session::machine::queue::Queue;
use crate::session::machine::{Effect, Input, Machine, QueueEdit, Request, Timer};
use crate::store::queue::in_run_order;
use crate::store::sessions::SavedSession;

/// The time until which every delayed prompt waits.
const DUE: Timestamp = Timestamp::MAX;

#[derive(Default)]
pub struct Game {
    pub machine: Machine,
    pub agent: Option<Agent>,
    pub oracle: Oracle,
    /// The approvals' ids, oldest first, each with the id of the agent's request.
    pub approvals: Vec<(String, Value)>,
    pub resolved: HashMap<String, Decision>,
    /// The prompts that have started or joined a turn, in that order.
    pub ran: Vec<String>,
    /// How often the log has said that the queue is held.
    pub holds: usize,
    /// The turn that clients were last shown, or nothing if there was none.
    seen_turn: String,
    /// What the log says: the status, whether tasks are listed, and which prompts are held.
    status: Status,
    has_tasks: bool,
    held: HashSet<String>,
    /// The request that was read last.
    asked: Value,
    /// The policy's answer to call 0, if it is not to ask. It asks about every other call.
    first_call: Option<Action>,
    /// The verdicts that are under way, as the policy was when they were asked for.
    verdicts: Option<Vec<Verdict>>,
    /// The checkpoint that is under way, and whether it is for a turn's end.
    checkpoint: Option<bool>,
    is_in_git: bool,
    /// The prompts that any agent has taken in.
    taken: HashSet<String>,
    /// A number that makes each id different.
    moves: usize,
}

impl Game {
    pub fn after(moves: Vec<Move>) -> Self {
        let mut game = Self { status: Status::Asleep, ..Self::default() };
        game.machine = Machine::restore(game.saved());
        moves.into_iter().for_each(|next| game.play(next));
        game
    }

    pub fn play(&mut self, next: Move) {
        self.moves += 1;
        let by = "me".to_owned();
        match next {
            Move::VerdictsArrive => self.verdicts.take().into_iter().for_each(|it| self.feed(Input::Judged(it))),
            Move::CheckpointEnds { succeeds } => self.end_checkpoint(succeeds),
            Move::AgentUnheard(next) => self.agent.iter_mut().for_each(|agent| agent.act(next.clone())),
            Move::Agent(next) => {
                self.play(Move::AgentUnheard(next));
                while self.read_report() {}
            }
            Move::ReportArrives => drop(self.read_report()),
            Move::Outage(moves, loss) => self.outage(moves, loss),
            Move::GitToggles => self.is_in_git ^= true,
            Move::Look if self.oracle.has_unnamed_turn() => {}
            Move::Look => {
                self.seen_turn = self.machine.current_turn().unwrap_or_default().into();
                assert!(self.oracle.has_agent_ended || !self.oracle.has_other_turn_than(&self.seen_turn));
            }
            // The owner holds these back.
            _ if self.oracle.has_agent_ended => {}
            Move::Answer(..) | Move::RulesChange(_) if self.machine.must_postpone(&Request::Reconsider) => {}
            Move::TimerFires => self.machine.timer().into_iter().for_each(|timer| self.feed(Input::Expired(timer))),
            Move::Prompt(delivery, flavour) => assert!(self.request(Request::Prompt(self.prompt(delivery, flavour)))),
            Move::LatePrompt(delivery) => {
                let (prompt, turn) = (self.prompt(delivery, Flavour::Plain), self.seen_turn.clone());
                self.oracle.expected_delivery = Some(if self.is_late() { Delivery::Queue } else { delivery });
                assert!(self.request(Request::PromptForTurn { prompt, turn }));
            }
            Move::LateCancel => {
                let is_late = self.is_late();
                if !is_late {
                    self.oracle.cancel();
                }
                assert_eq!(self.request(Request::CancelTurn { turn: self.seen_turn.clone(), by }), !is_late);
            }
            Move::Edit(_, _) if self.oracle.waiting.is_empty() => {}
            Move::Edit(which, edit) => self.edit(which.get(&self.oracle.waiting).0.clone(), edit),
            Move::Cancel | Move::Stop => {
                self.oracle.cancel();
                self.request(if matches!(next, Move::Stop) { Request::Stop { by } } else { Request::Cancel { by } });
                // That includes a request that was being judged, so in half of the cases its verdict comes next.
                if self.moves.is_multiple_of(2) {
                    self.play(Move::VerdictsArrive);
                }
                assert_eq!(self.resolved.len(), self.approvals.len(), "a cancel leaves nothing pending");
            }
            Move::Continue => {
                self.oracle.hold(false);
                self.request(Request::Continue);
            }
            Move::StopTask => assert_eq!(self.request(Request::StopTask { id: "t".into() }), self.has_tasks),
            Move::ServersChanged => assert!(self.request(Request::ServersChanged)),
            Move::Undo => self.undo(),
            Move::Answer(..) if self.approvals.is_empty() => {}
            Move::Answer(which, decision, has_reason) => {
                let approval = which.get(&self.approvals).0.clone();
                let is_first = !self.resolved.contains_key(&approval);
                let reason = (has_reason && decision == Ruling::Deny).then(|| "words".into());
                let reply = Reply { reason, ..decision.into() };
                let was_taken = self.request(Request::Answer { approval: approval.clone(), reply, by });
                assert_eq!(was_taken, is_first, "the first answer wins");
                assert!(!is_first || self.resolved[&approval] == decision.into());
            }
            Move::RulesChange(action) => {
                self.first_call = Some(action);
                self.request(Request::Reconsider);
            }
        }
    }

    fn is_late(&self) -> bool {
        self.oracle.has_unnamed_turn() || self.oracle.has_other_turn_than(&self.seen_turn)
    }

    /// The queue as clients are shown it.
    pub fn listed(&self) -> Vec<(Prompt, bool)> {
        in_run_order(self.queue_in_log(), self.machine.current_turn())
    }

    /// Lets the daemon read all that the agent has reported so far.
    pub fn hear_agent_out(&mut self) {
        while self.agent.as_ref().is_some_and(|agent| !agent.unread.is_empty()) {
            self.play(Move::ReportArrives);
            self.play(Move::VerdictsArrive);
            self.play(Move::CheckpointEnds { succeeds: true });
        }
    }

    /// Lets everything that is under way finish.
    pub fn settle(&mut self) {
        // The longest chain is a survey, an exit, a start and a checkpoint.
        let mut rounds = 5;
        while rounds > 0 {
            self.play(Move::VerdictsArrive);
            self.play(Move::CheckpointEnds { succeeds: true });
            self.play(Move::Agent(AgentMove::Complies));
            rounds = if self.verdicts.is_some() || self.checkpoint.is_some() { 5 } else { rounds - 1 };
        }
    }

    pub fn make_all_due(&mut self) {
        self.oracle
            .waiting
            .clone()
            .into_iter()
            .for_each(|(prompt, _)| self.edit(prompt, Edit::Due { is_early: false }));
    }

    pub fn shut_down(&mut self) {
        if self.oracle.has_agent_ended {
            self.settle();
        }
        self.oracle.interrupt();
        self.feed(Input::Shutdown);
    }

    fn prompt(&self, delivery: Delivery, flavour: Flavour) -> Prompt {
        let plain = Prompt::plain(self.moves.to_string(), "words", delivery, "me");
        match (flavour, delivery) {
            (Flavour::Mode(mode), _) => Prompt { permission_mode: Some(mode), ..plain },
            (Flavour::SlashCommand, _) => Prompt { text: "/words".into(), ..plain },
            (Flavour::Delayed, Delivery::Queue) => Prompt { not_before: Some(DUE), ..plain },
            (Flavour::Resumes, Delivery::Queue) => Prompt { resumes: true, ..plain },
            _ => plain,
        }
    }

    fn edit(&mut self, Prompt { prompt_id: id, delivery, not_before, .. }: Prompt, edit: Edit) {
        let is_on_its_way = self.oracle.steering.as_ref() == Some(&id);
        let change = |text, not_before| QueueEdit::Change { id: id.clone(), text, not_before };
        let (request, is_refused) = match edit {
            Edit::Remove => (QueueEdit::Remove { id: id.clone() }, is_on_its_way),
            Edit::Rewrite => (change(Some("other words".into()), None), is_on_its_way),
            Edit::Delay => (change(None, Some(Some(DUE))), delivery != Delivery::Queue),
            Edit::SendNow => (change(None, Some(None)), is_on_its_way),
            Edit::Due { is_early } => {
                (QueueEdit::Due { id: id.clone(), now: if is_early { Timestamp::MIN } else { DUE } }, false)
            }
        };
        assert_eq!(self.request(Request::EditQueue(request)), !is_refused);
        let is_delayed = self.oracle.waiting.iter().any(|(it, _)| it.prompt_id == id && it.not_before.is_some());
        match edit {
            Edit::Due { is_early: true } | Edit::Rewrite => assert_eq!(is_delayed, not_before.is_some()),
            Edit::Delay => assert_eq!(is_delayed, !is_refused),
            Edit::Due { .. } | Edit::SendNow | Edit::Remove => assert!(!is_delayed),
        }
    }

    /// An undo is refused while a turn runs, but one may start before the undo is on record.
    fn undo(&mut self) {
        let (id, changes) = (format!("undo {}", self.moves), Counts { files: 1, added: 0, removed: 0 });
        let undo = serde_json::json!({
            "undoId": id, "turn": "t", "paths": ["a"], "changes": changes, "before": "", "after": id, "by": "me"
        });
        (self.oracle.latest, self.oracle.is_undo_untold) = (Some(id), true);
        self.request(Request::Undone(serde_json::from_value(undo).unwrap()));
    }

    fn end_checkpoint(&mut self, succeeds: bool) {
        let Some(is_for_end) = self.checkpoint.take() else { return };
        let id = succeeds.then(|| format!("checkpoint {}", self.moves));
        if is_for_end {
            self.oracle.latest.clone_from(&id);
        }
        self.feed(Input::Checkpointed(id.map(|id| Checkpoint { id, changes: None }).ok_or_else(Phrase::default)));
    }

    fn read_report(&mut self) -> bool {
        let agent = self.agent.as_mut().filter(|_| !self.machine.holds_reports());
        let Some(report) = agent.and_then(|agent| agent.unread.pop_front()) else { return false };
        self.count_taken();
        self.oracle.reported(&report);
        match &report {
            RunReport::Asked { request, .. } => self.asked = request.clone(),
            RunReport::Exited { .. } => {
                // Only the user may send a steer again that an agent took just before it was lost.
                self.taken.retain(|id| self.oracle.waiting.iter().all(|(it, held)| it.prompt_id != *id || !held));
                (self.agent, self.asked) = (None, Value::Null);
                self.approvals.iter_mut().for_each(|(_, request)| *request = Value::Null);
            }
            _ => {}
        }
        self.feed(Input::Agent(report));
        true
    }

    fn count_taken(&mut self) {
        for id in self.agent.iter_mut().flat_map(|agent| agent.taken.drain(..)) {
            assert!(self.taken.insert(id), "a prompt reaches the agent at most once");
        }
    }

    /// Only the machine's JSON and the log outlive the daemon. The checkpoint and the verdicts under way are lost.
    fn outage(&mut self, moves: Vec<AgentMove>, loss: Option<Loss>) {
        let json = serde_json::to_string(&self.machine).unwrap();
        assert!(!json.contains("words"), "the stored machine holds no text");
        if self.machine.is_asleep() {
            (self.oracle.latest, self.oracle.mode, self.oracle.had_outage) = (None, None, false);
            return self.machine = Machine::restore(self.saved());
        }
        self.machine = serde_json::from_str::<Machine>(&json).unwrap().completed(self.saved(), |_| None);
        (self.checkpoint, self.verdicts) = (None, None);
        if let Some(agent) = &mut self.agent {
            moves.into_iter().for_each(|next| agent.act(next));
            match loss {
                Some(Loss::Abandoned) => agent.exit(None),
                Some(Loss::Rebooted) => {
                    (agent.has_exited, agent.unread) = (true, [RunReport::Exited { failure: None }].into())
                }
                None => {}
            }
        }
        let has_agent_ended = self.agent.as_ref().is_some_and(|agent| agent.has_exited);
        (self.oracle.has_agent_ended, self.oracle.had_outage) = (has_agent_ended, true);
        let pending = self.approvals.len() - self.resolved.len();
        self.feed(Input::Reattached { has_agent_ended });
        assert_eq!(self.approvals.len() - self.resolved.len(), if has_agent_ended { 0 } else { pending });
    }

    fn saved(&self) -> SavedSession {
        let untold: Vec<Undo> = self.machine.untold.clone();
        SavedSession {
            place: Default::default(),
            untold,
            briefing: None,
            setup: None,
            is_shortening_untold: false,
            status: self.status,
            agent_session: None,
            fork: None,
            adopting: false,
            released: false,
            has_turns: !self.oracle.finished.is_empty(),
            options: Vec::new(),
            chosen: HashMap::new(),
            queue: self.queue_in_log(),
        }
    }

    fn queue_in_log(&self) -> Vec<(Prompt, bool)> {
        self.oracle.waiting.iter().map(|(it, _)| (it.clone(), self.held.contains(&it.prompt_id))).collect()
    }

    /// Returns whether the machine took the request.
    fn request(&mut self, request: Request) -> bool {
        let mut machine = Machine { is_in_git: self.is_in_git, ..self.machine.clone() };
        let Ok(effects) = machine.request(request) else { return false };
        self.machine = machine;
        self.observe(effects);
        true
    }

    fn feed(&mut self, input: Input) {
        if self.machine.may_start_turn(&input) {
            self.machine.is_in_git = self.is_in_git;
        }
        let effects = self.machine.handle(input);
        self.observe(effects);
    }

    fn observe(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            let follows_a_choice = matches!(
                effect,
                Effect::Log(Fact::TurnStarted { .. } | Fact::TurnEnded { .. })
                    | Effect::Start(_)
                    | Effect::Checkpoint { .. }
            ) || matches!(effect, Effect::Agent(RunCommand::Cancel | RunCommand::Steer(_)));
            if follows_a_choice {
                self.oracle.advance();
            }
            match effect {
                Effect::Log(fact) => self.logged(fact),
                Effect::Agent(command) => self.commanded(&command),
                Effect::SaveRules { .. } => panic!("no answer here remembers"),
                Effect::OpenTerminal(_) => panic!("no move here opens a terminal"),
                Effect::Checkpoint { since } => {
                    assert!(self.checkpoint.replace(since.is_some()).is_none(), "one checkpoint at a time");
                }
                Effect::Judge(calls) => {
                    let action = |call: &ToolCall| self.first_call.filter(|_| call.id() == Some("call 0"));
                    let verdict =
                        |call| Verdict { action: action(call).unwrap_or(Action::Ask), ..Why::Default.alone().into() };
                    assert!(self.verdicts.replace(calls.iter().map(verdict).collect()).is_none(), "one at a time");
                }
                Effect::Start(_) => {
                    assert!(self.oracle.has_next_turn(), "a held or delayed prompt starts no agent");
                    let agent = Agent::new(!self.moves.is_multiple_of(3));
                    assert!(self.agent.replace(agent).is_none(), "one agent at a time");
                    self.oracle.process = Process::Starting;
                }
            }
        }
        self.oracle.advance();
        self.check();
    }

    fn check(&self) {
        let Self { machine, oracle, .. } = self;
        assert_eq!(machine.queue, Queue::restore(oracle.waiting.clone()), "the right prompts wait, and are held");
        assert_eq!(oracle.waiting, self.queue_in_log(), "the log says which prompts are held");
        assert_eq!(oracle.joining_steer(), None, "a steer that can join is sent at once");
        assert_eq!(machine.permission_mode(), oracle.mode);
        assert_eq!(
            (machine.is_judging(), machine.awaited.is_some()),
            (self.verdicts.is_some(), self.checkpoint.is_some())
        );
        assert!(!machine.holds_reports() || self.verdicts.is_some() || self.checkpoint.is_some(), "a hold has an end");
        assert!(self.agent.is_some() || !self.has_tasks, "tasks end with their agent");

        let is_waiting = self.resolved.len() < self.approvals.len();
        let is_at_work = oracle.has_open_turn() || oracle.is_working && oracle.process == Process::Ready;
        assert_eq!(self.status == Status::Waiting, is_waiting);
        assert!(is_waiting || !is_at_work || self.status == Status::Running, "work shows as running");
        assert!(self.status != Status::Running || is_at_work || oracle.has_next_turn(), "nothing else does");
        let may_sleep = matches!(machine.timer(), Some(Timer::Idle | Timer::KeptAwake));
        assert!(!may_sleep || !is_at_work && !is_waiting && !self.has_tasks, "an agent at work is left alone");
    }

    fn logged(&mut self, fact: Fact) {
        self.oracle.logged(&fact);
        match fact {
            Fact::Status { status } => self.status = status,
            Fact::Tasks { tasks } => self.has_tasks = !tasks.is_empty(),
            Fact::TurnStarted { prompt_id, origin: None, .. } | Fact::PromptJoined { prompt_id, .. } => {
                self.ran.push(prompt_id)
            }
            Fact::QueueHeld => {
                self.holds += 1;
                let undelayed = self.oracle.waiting.iter().filter(|(prompt, _)| prompt.not_before.is_none());
                self.held.extend(undelayed.map(|(prompt, _)| prompt.prompt_id.clone()));
            }
            Fact::QueueReleased => self.held.clear(),
            Fact::PromptRescheduled { prompt_id, .. } => drop(self.held.remove(&prompt_id)),
            Fact::ApprovalRequested { approval_id, .. } => self.approvals.push((approval_id, self.asked.clone())),
            Fact::ApprovalResolved { approval_id, decision, .. } => {
                assert!(self.resolved.insert(approval_id, decision).is_none(), "an approval resolves once");
            }
            _ => {}
        }
    }

    fn commanded(&mut self, command: &RunCommand) {
        assert!(!self.oracle.has_agent_ended, "an agent that is known to have ended gets no command");
        self.oracle.commanded(command);
        let agent = self.agent.as_mut().expect("a command goes to a live agent");
        agent.hear(command);
        match command {
            RunCommand::Prompt(_) => assert_ne!(self.checkpoint, Some(true), "a turn's end is taken before the next"),
            RunCommand::Answer { request, option, .. } => {
                let (approval, _) = self.approvals.iter().find(|(_, its)| its == request).unwrap();
                let expected = match self.resolved[approval] {
                    Decision::Allow => Some("allow_once"),
                    Decision::Deny => Some("reject_once"),
                    Decision::Cancelled => None,
                };
                assert_eq!(option.as_deref(), expected, "the agent is told what was logged");
            }
            // A request that is not logged yet has crossed the stop, and is cancelled when it is.
            RunCommand::Stop => {
                let is_logged = |request| self.approvals.iter().any(|(_, its)| its == request);
                assert!(!agent.asking.iter().any(is_logged), "every request is answered before a stop");
            }
            _ => {}
        }
    }
}
