//! A terminal, a phone and daemons that come and go, in any order: each prompt runs once, and the log says what ran.

use std::collections::VecDeque;

use serde_json::json;

use crate::agent::terminal::{DeskCommand, DeskReport};
use crate::agent::{RunCommand, RunReport};
use crate::config::Action;
use crate::model::event::{Decision, Delivery, Fact, Obstacle, PermissionOption, Prompt, by};
use crate::model::update::ToolCall;
use crate::model::verdict::{Gated, Verdict, Why};
use crate::session::checkpoints::Checkpoint;
use crate::session::inbox::PendingApproval;
use crate::session::machine::{AgentState, Effect, Input, Machine, QueueEdit, Request};
use crate::session::terminals::TerminalRun;

#[derive(Default)]
struct World {
    machine: Machine,
    log: Vec<Fact>,
    commands: VecDeque<RunCommand>,
    reports: VecDeque<RunReport>,
    /// The checkpoints and verdicts that are under way.
    work: VecDeque<Input>,
    has_draft: bool,
    is_in_turn: bool,
    /// The text of each prompt that the agent was given, in order.
    submitted: Vec<String>,
    released: usize,
}

impl World {
    fn new() -> Self {
        let machine = Machine { process: AgentState::Absent { failed: false }, is_in_git: true, ..Machine::default() };
        let mut world = Self { machine, ..Self::default() };
        assert!(world.request(Request::OpenTerminal(TerminalRun { id: "run".into(), key: "key".into() })));
        world.set_draft(false);
        world
    }

    fn request(&mut self, request: Request) -> bool {
        self.machine.request(request).map(|effects| self.perform(effects)).is_ok()
    }

    fn handle(&mut self, input: Input) {
        let effects = self.machine.handle(input);
        self.perform(effects);
    }

    fn perform(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Log(fact) => self.log.push(fact),
                Effect::Agent(command) => self.commands.push_back(command),
                Effect::Checkpoint { .. } => {
                    self.work.push_back(Input::Checkpointed(Ok(Checkpoint { id: "files".into(), changes: None })))
                }
                // Only the tool's name decides.
                Effect::Judge(calls) => self.work.push_back(Input::Judged(calls.iter().map(verdict).collect())),
                Effect::OpenTerminal(_) => {}
                Effect::Start(_) | Effect::SaveRules { .. } => panic!("{effect:?} while a terminal is open"),
            }
        }
    }

    fn report(&mut self, report: DeskReport) {
        self.reports.push_back(RunReport::Desk(report));
    }

    fn set_draft(&mut self, has_draft: bool) {
        self.has_draft = has_draft;
        self.report(DeskReport::Obstacle(has_draft.then_some(Obstacle::Draft)));
    }

    fn submit(&mut self, text: String, offer: Option<String>) {
        self.is_in_turn = true;
        self.submitted.push(text.clone());
        self.report(DeskReport::Prompted { request: self.submitted.len() as u64, text, offer });
    }

    fn end_turn(&mut self, reason: &str) {
        if std::mem::take(&mut self.is_in_turn) {
            let (stop_reason, stderr) = (reason.into(), String::new());
            self.reports.push_back(RunReport::TurnEnded { stop_reason, stderr, fork_point: None });
        }
    }

    fn obey(&mut self) {
        match self.commands.pop_front() {
            Some(RunCommand::Desk(DeskCommand::CatchUp(round))) => self.report(DeskReport::CaughtUp(round)),
            Some(RunCommand::Desk(DeskCommand::Offer(_))) if self.has_draft => self.report(DeskReport::Declined),
            Some(RunCommand::Desk(DeskCommand::Offer(it))) => self.submit(it.text.to_string(), Some(it.prompt_id)),
            Some(RunCommand::Desk(DeskCommand::Proceed { .. })) => self.released += 1,
            Some(RunCommand::Cancel) => self.end_turn("cancelled"),
            Some(RunCommand::Answer { .. }) | None => {}
            Some(other) => panic!("a terminal was sent {other:?}"),
        }
    }

    fn read(&mut self) {
        if let Some(report) = self.reports.pop_front_if(|_| !self.machine.holds_reports()) {
            self.handle(Input::Agent(report));
        }
    }

    fn finish_work(&mut self) {
        self.work.pop_front().into_iter().for_each(|input| self.handle(input));
    }

    fn restart_daemon(&mut self) {
        let stored: Machine = serde_json::from_str(&serde_json::to_string(&self.machine).unwrap()).unwrap();
        let Machine { queue, status, is_in_git, .. } = self.machine.clone();
        (self.machine, self.work) = (Machine { queue, status, is_in_git, ..stored }, VecDeque::new());
        self.handle(Input::Reattached { has_agent_ended: false });
    }

    fn settle(&mut self) {
        while !(self.commands.is_empty() && self.reports.is_empty() && self.work.is_empty()) {
            self.obey();
            self.read();
            self.finish_work();
        }
    }

    fn ask(&mut self, tool: &str) {
        let call = json!({"toolCallId": tool, "title": tool, "rawInput": {"n": 1}, "_meta": {"claudeCode": {"toolName": tool}}});
        let options = ["allow_once", "reject_once"].map(|it| PermissionOption {
            option_id: it.into(),
            name: None,
            kind: it.into(),
        });
        let call = serde_json::from_value(call).unwrap();
        self.reports.push_back(RunReport::Asked { request: tool.into(), call, options: options.into() });
    }

    fn reach_gate(&mut self, n: u8) {
        let gate =
            Gated { server: "db".into(), tool: "drop".into(), caller: "claude".into(), risky: true, change: None };
        let verdict = Verdict { gate: Some(gate.into()), ..Why::RiskyName.alone().into() };
        let permission = PendingApproval::at_gate(ToolCall::of_gateway("db", "drop", json!({"n": n})), verdict);
        assert!(self.request(Request::AskAtGate(permission.into())));
    }

    fn answers(&self) -> Vec<(Decision, &str)> {
        let answers = self.log.iter().filter_map(|fact| match fact {
            Fact::ApprovalResolved { decision, by, .. } => Some((*decision, by.as_str())),
            _ => None,
        });
        answers.collect()
    }
}

fn verdict(call: &ToolCall) -> Verdict {
    let action = if call.title() == Some("denied") { Action::Deny } else { Action::Ask };
    Verdict { action, ..Why::Rule.alone().into() }
}

#[test]
fn each_prompt_runs_once_and_the_log_has_them_in_the_agents_order() {
    for seed in 0..2000 {
        let (mut random, mut world, mut expected) = (fastrand::Rng::with_seed(seed), World::new(), Vec::new());
        world.machine.is_steerable = random.bool();
        for step in 0..60 {
            let text = step.to_string();
            match random.u8(..20) {
                0 | 1 => {
                    let delivery = [Delivery::Queue, Delivery::Steer, Delivery::Interrupt][random.usize(..3)];
                    assert!(world.request(Request::Prompt(Prompt::plain(text.clone(), &text, delivery, "phone"))));
                    expected.push(text);
                }
                2 => {
                    world.submit(text.clone(), None);
                    expected.push(text);
                }
                3 => world.set_draft(random.bool()),
                4 | 5 => world.end_turn("end_turn"),
                6 => assert!(world.request(Request::Cancel { by: "phone".into() })),
                7 => {
                    let id = world.machine.queue.next().map(|it| it.prompt_id.clone()).unwrap_or_default();
                    assert!(world.request(Request::EditQueue(QueueEdit::Reorder(vec![id.clone()]))));
                    if world.request(Request::EditQueue(QueueEdit::Remove { id: id.clone() })) {
                        expected.retain(|text| *text != id);
                    }
                }
                8 => world.restart_daemon(),
                9..12 => world.obey(),
                12..17 => world.read(),
                _ => world.finish_work(),
            }
        }
        world.set_draft(false);
        for _ in 0..expected.len() + 2 {
            assert!(world.request(Request::Continue));
            world.settle();
            world.end_turn("end_turn");
            world.settle();
        }
        let (mut logged, mut is_open) = (Vec::new(), false);
        for fact in &world.log {
            match fact {
                Fact::TurnStarted { text, checkpoint, .. } => {
                    assert!(!std::mem::replace(&mut is_open, true) && checkpoint.is_some(), "seed {seed}");
                    logged.push(text.to_string());
                }
                Fact::PromptJoined { text, .. } if is_open => logged.push(text.to_string()),
                Fact::TurnEnded { .. } => assert!(std::mem::take(&mut is_open), "seed {seed}"),
                _ => {}
            }
        }
        assert_eq!((&logged, is_open, world.released), (&world.submitted, false, logged.len()), "seed {seed}");
        [&mut logged, &mut expected].into_iter().for_each(|texts| texts.sort());
        assert_eq!(logged, expected, "seed {seed}");
    }
}

#[test]
fn what_the_desk_answered_while_no_daemon_ran_is_not_put_down_to_the_policy() {
    let mut world = World::new();
    world.settle();
    world.ask("denied");
    world.report(DeskReport::Answered { request: "denied".into(), is_allowed: true });
    world.ask("denied");
    world.restart_daemon();
    world.settle();
    assert_eq!(world.answers(), [(Decision::Allow, by::TERMINAL), (Decision::Deny, by::POLICY)]);
}

#[test]
fn a_yes_at_the_desk_lets_that_one_call_through_the_gate_whichever_comes_first() {
    for is_gate_first in [false, true] {
        let mut world = World::new();
        world.settle();
        world.ask("mcp__db__drop");
        world.settle();
        world.reach_gate(2);
        world.report(DeskReport::Answered { request: "mcp__db__drop".into(), is_allowed: true });
        if !is_gate_first {
            world.settle();
        }
        world.reach_gate(1);
        world.settle();
        world.reach_gate(1);
        assert_eq!(world.answers(), [(Decision::Allow, by::TERMINAL); 2]);
        let waiting = world.machine.inbox.pending().iter().map(|it| &it.shown.field("rawInput")["arguments"]["n"]);
        assert_eq!(Vec::from_iter(waiting), [2, 1]);
    }
}
