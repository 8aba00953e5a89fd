//! Any order of requests and reports keeps the contract. `Oracle` states it again, independently of the machine.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::config::Action;
use crate::model::event::{Decision, Delivery, Opened, PermissionOption, RunInfo};
use crate::model::update::{ToolCall, Update};
use crate::model::verdict::Why;
use crate::process::ProcessSurvey;
use crate::session::inbox::Ruling;

#[derive(Clone, Debug)]
enum Move {
    Prompt(Delivery),
    /// Removes any prompt that has not started.
    Remove(prop::sample::Index),
    Cancel,
    Continue,
    Stop,
    ServersChanged,
    /// Answers any approval that was ever asked, pending or not.
    Answer(prop::sample::Index, Ruling),
    TimerFires,
    /// The policy's answer to call 0 becomes this.
    RulesChange(Action),
    /// The folder becomes a repository, or stops being one.
    GitToggles,
    VerdictsArrive,
    CheckpointEnds {
        succeeds: bool,
    },
    /// The agent does what it was told: gets ready, answers a survey, or exits.
    AgentComplies,
    AgentEndsTurn(&'static str),
    AgentAsks(u8),
    AgentWithdraws(prop::sample::Index),
    AgentUpdatesCall(u8, &'static str),
    AgentOverflows,
    AgentCrashes,
}

const CHECKPOINTED: Move = Move::CheckpointEnds { succeeds: true };

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use prop::sample::select;
    let one = prop_oneof![
        6 => select(&[Delivery::Queue, Delivery::Queue, Delivery::Steer, Delivery::Interrupt][..]).prop_map(Move::Prompt),
        3 => any::<prop::sample::Index>().prop_map(Move::Remove),
        4 => select(vec![Move::Cancel, Move::Continue, Move::Continue, Move::Stop, Move::TimerFires]),
        4 => (any::<prop::sample::Index>(), select(&[Ruling::Allow, Ruling::Deny][..]))
            .prop_map(|(which, decision)| Move::Answer(which, decision)),
        1 => select(&[Action::Allow, Action::Ask, Action::Deny][..]).prop_map(Move::RulesChange),
        2 => select(vec![Move::GitToggles, Move::ServersChanged]),
        6 => prop::bool::weighted(0.9).prop_map(|succeeds| Move::CheckpointEnds { succeeds }),
        8 => Just(Move::AgentComplies),
        16 => Just(Move::VerdictsArrive),
        5 => select(&["end_turn", "end_turn", "cancelled", "error"][..]).prop_map(Move::AgentEndsTurn),
        4 => (0..3_u8).prop_map(Move::AgentAsks),
        1 => any::<prop::sample::Index>().prop_map(Move::AgentWithdraws),
        3 => (0..3_u8, select(&["pending", "in_progress", "completed"][..]))
            .prop_map(|(call, status)| Move::AgentUpdatesCall(call, status)),
        1 => select(vec![Move::AgentOverflows, Move::AgentCrashes]),
    ];
    prop::collection::vec(one, 0..110)
}

/// An agent's process, which reports only what a real one could.
#[derive(Default)]
struct Agent {
    is_ready: bool,
    has_turn: bool,
    owes_survey: bool,
    told_to_stop: bool,
    /// Its requests that have no answer yet.
    asking: Vec<u64>,
}

/// The contract's order, kept as a plain list.
#[derive(Default)]
struct Oracle {
    waiting: Vec<(String, Delivery, bool)>,
    current: Option<(String, Delivery)>,
    has_started: bool,
    /// The stop reason that the turn must get, because it was cut short.
    must_end: Option<&'static str>,
    /// The agent is done with the turn, which now waits only for its checkpoint.
    is_ending: bool,
    /// The last turn was cut for a steer or an interrupt, and left its work half done.
    is_half_done: bool,
}

impl Oracle {
    fn accept(&mut self, id: String, delivery: Delivery) {
        let place = match delivery {
            Delivery::Interrupt => 0,
            Delivery::Steer => self.waiting.iter().take_while(|(_, it, _)| *it != Delivery::Queue).count(),
            Delivery::Queue => self.waiting.len(),
        };
        self.waiting.insert(place, (id, delivery, false));
    }

    fn unstarted(&self) -> Vec<(String, Delivery, bool)> {
        let next = self.current.clone().filter(|_| !self.has_started).map(|(id, delivery)| (id, delivery, false));
        next.into_iter().chain(self.waiting.clone()).collect()
    }

    fn remove(&mut self, id: &str) {
        self.current.take_if(|(current, _)| current == id);
        self.waiting.retain(|(waiting, _, _)| waiting != id);
        if self.is_half_done && self.unstarted().iter().all(|(_, it, held)| *held || *it == Delivery::Queue) {
            self.hold(true);
        }
    }

    fn preempt(&mut self) {
        self.is_half_done |= self.must_end.is_none() && !self.is_ending;
        self.cut("cancelled");
    }

    fn hold(&mut self, hold: bool) {
        self.is_half_done &= !hold;
        self.waiting.iter_mut().for_each(|(_, _, held)| *held = hold);
    }

    fn cut(&mut self, reason: &'static str) {
        if self.current.is_some() && !self.is_ending {
            self.must_end.get_or_insert(reason);
        }
    }

    fn choose_next(&mut self) {
        if let (None, Some(first)) = (&self.current, self.waiting.iter().position(|(_, _, held)| !held)) {
            let (id, delivery, _) = self.waiting.remove(first);
            self.current = Some((id, delivery));
        }
    }
}

struct Game {
    /// The policy's answer to call 0. It asks about every other call.
    first_call: Action,
    /// The verdicts that are under way, as the policy was when they were asked for.
    verdicts: Option<Vec<Verdict>>,
    is_checkpointing: bool,
    /// The agent's last report was no `end_turn`.
    has_failed: bool,
    machine: Machine,
    agent: Option<Agent>,
    oracle: Oracle,
    prompts: usize,
    requests: u64,
    sent: Vec<String>,
    /// The prompts whose turns have ended, and those that were removed.
    ended: Vec<String>,
    /// The approvals' ids, indexed by the number of the agent's request.
    approvals: Vec<String>,
    resolved: HashMap<String, Decision>,
}

impl Game {
    fn new() -> Self {
        let saved = SavedSession {
            place: Default::default(),
            untold: Vec::new(),
            briefing: None,
            status: Status::Asleep,
            agent_session: None,
            fork: None,
            adopting: false,
            has_turns: false,
            options: Vec::new(),
            chosen: HashMap::new(),
            queue: Vec::new(),
        };
        let (sent, ended, approvals) = Default::default();
        let (machine, oracle) = (Machine::restore(saved), Oracle::default());
        Self {
            first_call: Action::Ask,
            verdicts: None,
            is_checkpointing: false,
            has_failed: false,
            machine,
            agent: None,
            oracle,
            prompts: 0,
            requests: 0,
            sent,
            ended,
            approvals,
            resolved: HashMap::new(),
        }
    }

    fn play(&mut self, next: Move) {
        let by = "me".to_owned();
        let effects = match next {
            Move::VerdictsArrive => {
                self.verdicts.take().map(|it| self.machine.handle(Input::Judged(it))).unwrap_or_default()
            }
            // The owner holds these back, like the agent's reports.
            Move::Answer(..) | Move::RulesChange(_) if self.machine.must_postpone(&Request::Reconsider) => return,
            Move::Prompt(delivery) => {
                self.prompts += 1;
                let prompt_id = self.prompts.to_string();
                self.oracle.accept(prompt_id.clone(), delivery);
                if delivery == Delivery::Interrupt && self.oracle.has_started {
                    self.oracle.preempt();
                }
                self.machine.request(Request::Prompt(Prompt::plain(prompt_id, "", delivery, &by))).unwrap()
            }
            Move::Remove(_) if self.oracle.unstarted().is_empty() => return,
            Move::Remove(which) => {
                let id = which.get(&self.oracle.unstarted()).0.clone();
                self.oracle.remove(&id);
                self.machine.request(Request::EditQueue(QueueEdit::Remove { id })).unwrap()
            }
            Move::ServersChanged => self.machine.request(Request::ServersChanged).unwrap(),
            Move::Cancel | Move::Stop => {
                self.oracle.cut("cancelled");
                self.oracle.hold(true);
                let request = if matches!(next, Move::Stop) { Request::Stop { by } } else { Request::Cancel { by } };
                let effects = self.machine.request(request).unwrap();
                self.observe(effects);
                // That includes a request that was being judged, so in half of the cases its verdict comes next.
                if self.requests.is_multiple_of(2) {
                    self.play(Move::VerdictsArrive);
                }
                return assert_eq!(self.resolved.len(), self.approvals.len(), "a cancel leaves nothing pending");
            }
            Move::Continue => {
                self.oracle.hold(false);
                self.machine.request(Request::Continue).unwrap()
            }
            Move::Answer(_, _) if self.approvals.is_empty() => return,
            Move::Answer(which, decision) => {
                let approval = which.get(&self.approvals).clone();
                let is_first = !self.resolved.contains_key(&approval);
                let outcome =
                    self.machine.request(Request::Answer { approval: approval.clone(), reply: decision.into(), by });
                assert_eq!(outcome.is_ok(), is_first, "the first answer wins");
                self.observe(outcome.unwrap_or_default());
                return assert!(!is_first || self.resolved[&approval] == decision.into());
            }
            Move::RulesChange(action) => {
                self.first_call = action;
                self.machine.request(Request::Reconsider).unwrap()
            }
            Move::GitToggles => return self.machine.is_in_git ^= true,
            Move::CheckpointEnds { succeeds } => {
                if !std::mem::take(&mut self.is_checkpointing) {
                    return;
                }
                let outcome = succeeds.then_some(Checkpoint { id: "c".into(), changes: None }).ok_or_else(String::new);
                self.machine.handle(Input::Checkpointed(outcome))
            }
            Move::TimerFires => {
                self.machine.timer().map(|it| self.machine.handle(Input::Expired(it))).unwrap_or_default()
            }
            other => self.agent_report(other).map(|it| self.machine.handle(Input::Agent(it))).unwrap_or_default(),
        };
        self.observe(effects);
    }

    fn agent_report(&mut self, next: Move) -> Option<RunReport> {
        let agent = self.agent.as_mut().filter(|_| !self.machine.is_judging())?;
        self.has_failed = !matches!(next, Move::AgentEndsTurn("end_turn"));
        let notice = NoticeCode::AgentExited.saying("");
        let call = |id| ToolCall(json!({"toolCallId": format!("call {id}")}).as_object().unwrap().clone());
        Some(match next {
            Move::AgentCrashes => self.agent.take().map(|_| RunReport::Exited { failure: Some(notice) })?,
            Move::AgentComplies if agent.told_to_stop => {
                self.agent.take().map(|_| RunReport::Exited { failure: None })?
            }
            Move::AgentComplies if !std::mem::replace(&mut agent.is_ready, true) => RunReport::Ready(RunInfo {
                agent: "a".into(),
                agent_session: "s".into(),
                protocol_version: 1,
                opened: Opened::New,
                abilities: crate::model::event::Abilities { resumable: true, ..Default::default() },
            }),
            Move::AgentComplies if std::mem::take(&mut agent.owes_survey) => {
                RunReport::Surveyed(ProcessSurvey::default())
            }
            Move::AgentEndsTurn(reason) if std::mem::take(&mut agent.has_turn) => match reason {
                "error" => RunReport::TurnFailed(notice),
                _ => RunReport::TurnEnded { stop_reason: reason.into(), stderr: String::new(), fork_point: None },
            },
            Move::AgentAsks(id) => {
                agent.asking.push(self.requests);
                self.requests += 1;
                let option = |kind: &str| PermissionOption { option_id: kind.into(), name: None, kind: kind.into() };
                let options = ["allow_always", "reject_once", "allow_once"].map(option).into();
                RunReport::Asked { request: (self.requests - 1).into(), call: call(id), options }
            }
            Move::AgentWithdraws(which) if !agent.asking.is_empty() => {
                RunReport::Withdrawn { request: (*which.get(&agent.asking)).into() }
            }
            Move::AgentUpdatesCall(id, status) => {
                let mut update = call(id).0;
                update.extend([("sessionUpdate".into(), "tool_call_update".into()), ("status".into(), status.into())]);
                RunReport::Update(Update::Other(update))
            }
            Move::AgentOverflows => {
                if self.oracle.has_started && self.oracle.must_end.is_none() && !self.oracle.is_ending {
                    self.oracle.cut("error");
                    self.oracle.hold(true);
                }
                RunReport::Lost(notice)
            }
            _ => return None,
        })
    }

    fn observe(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Log(fact) => self.logged(fact),
                Effect::SaveRules { .. } => panic!("no answer here remembers"),
                Effect::Checkpoint { since } => {
                    assert!(!std::mem::replace(&mut self.is_checkpointing, true), "one checkpoint at a time");
                    assert_eq!(since.is_some(), self.oracle.has_started, "before a turn, or after it");
                    self.oracle.is_ending = since.is_some();
                    if self.oracle.is_ending && self.oracle.must_end.is_none() && self.has_failed {
                        self.oracle.hold(true);
                    }
                }
                Effect::Judge(calls) => {
                    let action =
                        |call: &ToolCall| if call.id() == Some("call 0") { self.first_call } else { Action::Ask };
                    let verdicts =
                        calls.iter().map(|call| Verdict { action: action(call), ..Why::Default.alone().into() });
                    assert!(self.verdicts.replace(verdicts.collect()).is_none(), "one judgement at a time");
                }
                Effect::Start(_) => assert!(self.agent.replace(Agent::default()).is_none(), "one agent at a time"),
                Effect::Agent(command) => self.commanded(command),
            }
        }
        assert_eq!(self.machine.is_judging(), self.verdicts.is_some());
        self.oracle.choose_next();
        let is_waiting = self.resolved.len() < self.approvals.len();
        assert_eq!(self.machine.status == Status::Waiting, is_waiting);
        let is_running = self.machine.status == Status::Running;
        assert!(is_running == (self.oracle.has_started && !is_waiting) || is_running && self.is_checkpointing);
    }

    fn logged(&mut self, fact: Fact) {
        let oracle = &mut self.oracle;
        match fact {
            Fact::TurnStarted { prompt_id, .. } => {
                oracle.choose_next();
                assert_eq!(
                    oracle.current.as_ref().map(|(id, _)| id),
                    Some(&prompt_id),
                    "prompts run in the contract's order"
                );
                assert!(!std::mem::replace(&mut oracle.has_started, true), "a turn starts once");
            }
            Fact::TurnEnded { prompt_id, stop_reason, .. } => {
                let was_ending = std::mem::take(&mut oracle.is_ending);
                assert!(std::mem::take(&mut oracle.has_started), "only a started turn ends");
                assert_eq!(oracle.current.take().unwrap().0, prompt_id);
                match oracle.must_end.take() {
                    Some(reason) => assert_eq!(stop_reason, reason),
                    None if stop_reason != "end_turn" && !was_ending => oracle.hold(true),
                    None => {}
                }
                self.ended.push(prompt_id);
            }
            Fact::PromptRemoved { prompt_id } => self.ended.push(prompt_id),
            Fact::ApprovalRequested { approval_id, .. } => self.approvals.push(approval_id),
            Fact::ApprovalResolved { approval_id, decision, .. } => {
                assert!(self.resolved.insert(approval_id, decision).is_none(), "an approval resolves once");
            }
            _ => {}
        }
    }

    fn commanded(&mut self, command: RunCommand) {
        let agent = self.agent.as_mut().expect("a command goes to a live agent");
        match command {
            RunCommand::Prompt(prompt) => {
                assert!(agent.is_ready && !std::mem::replace(&mut agent.has_turn, true), "one turn at a time");
                assert!(!self.sent.contains(&prompt.prompt_id), "a prompt runs at most once");
                assert!(self.oracle.has_started, "a turn is logged before the agent hears of it");
                assert!(!self.is_checkpointing, "no checkpoint is taken of a turn half done");
                self.oracle.is_half_done = false;
                self.sent.push(prompt.prompt_id);
            }
            RunCommand::Cancel if agent.has_turn && self.oracle.must_end.is_none() => {
                assert!(
                    self.oracle.waiting.iter().any(|(_, it, _)| *it != Delivery::Queue),
                    "a turn is cut only to make way"
                );
                self.oracle.preempt();
            }
            RunCommand::Answer { request, option, .. } => {
                let asked = agent.asking.iter().position(|id| request == *id).expect("a request is answered once");
                let expected =
                    match self.resolved[&self.approvals[usize::try_from(agent.asking.remove(asked)).unwrap()]] {
                        Decision::Allow => Some("allow_once"),
                        Decision::Deny => Some("reject_once"),
                        Decision::Cancelled => None,
                    };
                assert_eq!(option.as_deref(), expected, "the agent is told what was logged");
            }
            RunCommand::Survey => agent.owes_survey = true,
            RunCommand::Stop => {
                // A request that is still being judged has crossed the stop, and is cancelled when its verdict comes.
                let logged = self.approvals.len() as u64;
                assert!(agent.asking.iter().all(|id| *id >= logged), "every request is answered before a stop");
                agent.told_to_stop = true;
            }
            RunCommand::Steer(_) | RunCommand::StopTask { .. } => {}
            RunCommand::Cancel | RunCommand::Choose { .. } | RunCommand::Respond { .. } => {}
        }
    }

    fn after(moves: Vec<Move>) -> Self {
        let mut game = Self::new();
        moves.into_iter().for_each(|next| game.play(next));
        game
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 3000, ..Default::default() })]

    #[test]
    fn with_a_willing_agent_every_prompt_and_approval_gets_its_end(moves in moves()) {
        let mut game = Game::after(moves);
        game.play(Move::VerdictsArrive);
        for _ in 0..game.prompts + 2 {
            // A renewal takes a survey, an exit and a start.
            (0..3).for_each(|_| game.play(Move::AgentComplies));
            [Move::Continue, Move::AgentComplies, CHECKPOINTED, CHECKPOINTED, Move::AgentEndsTurn("end_turn"), CHECKPOINTED].into_iter().for_each(|it| game.play(it));
        }
        prop_assert_eq!(game.ended.len(), game.prompts);
        game.play(Move::Cancel);
        prop_assert!(game.agent.is_none_or(|agent| agent.asking.is_empty() || agent.told_to_stop));
    }

    #[test]
    fn a_shutdown_leaves_nothing_open(moves in moves()) {
        let mut game = Game::after(moves);
        if !game.oracle.has_started {
            game.oracle.current = None;
        }
        game.oracle.cut("interrupted");
        game.oracle.hold(true);
        let effects = game.machine.handle(Input::Shutdown);
        game.observe(effects);
        [Move::VerdictsArrive, Move::AgentComplies, CHECKPOINTED].into_iter().for_each(|it| game.play(it));

        prop_assert!(game.agent.is_none() && !game.oracle.has_started);
        prop_assert_eq!(game.resolved.len(), game.approvals.len());
        prop_assert_eq!(game.ended.len() + game.machine.queue.len(), game.prompts);
    }
}
