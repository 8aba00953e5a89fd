//! The rules of turns and the queue. The oracle is told what happens, and then checks each of the machine's effects.

use crate::agent::{RunCommand, RunReport};
use crate::model::event::{Delivery, Fact, NoticeCode, PermissionMode, Prompt};

#[derive(Default)]
struct Turn {
    id: String,
    is_agents: bool,
    /// The stop reason that the turn must get, because it was cut short.
    cut: Option<&'static str>,
    /// Its stop reason, once the agent is done with it.
    end: Option<String>,
    joined: Vec<String>,
    has_refused_steer: bool,
    is_out_of_quota: bool,
    has_fork_point: bool,
    has_end_time: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Process {
    #[default]
    Absent,
    Starting,
    Ready,
    Stopping,
}

#[derive(Default)]
pub struct Oracle {
    /// The prompts that have not started, oldest first, each with whether it is held.
    pub waiting: Vec<(Prompt, bool)>,
    pub accepted: usize,
    /// The prompts that have ended or were removed.
    pub finished: Vec<String>,
    pub process: Process,
    /// The steer that the agent has not answered yet.
    pub steering: Option<String>,
    pub mode: Option<PermissionMode>,
    /// The checkpoint that work of the agent's would start from.
    pub latest: Option<String>,
    pub is_working: bool,
    pub is_undo_untold: bool,
    pub has_agent_ended: bool,
    pub had_outage: bool,
    /// How the next prompt must be logged, if it was sent for a particular turn.
    pub expected_delivery: Option<Delivery>,
    open: Option<Turn>,
    /// The turn that must start next.
    next: Option<Turn>,
    /// A turn that must start and end at once, without reaching the agent.
    stillborn: Option<Turn>,
    /// The steers and interrupts that are meant for the open turn, or else for the next.
    overtakers: Vec<String>,
    /// The last turn was cut for a steer or an interrupt, and left its work half done.
    is_half_done: bool,
    is_steerable: bool,
}

fn strict(prompt: &Prompt) -> Option<PermissionMode> {
    prompt.permission_mode.filter(|mode| *mode != PermissionMode::Default)
}

impl Oracle {
    pub fn has_open_turn(&self) -> bool {
        self.open.is_some()
    }

    pub fn has_next_turn(&self) -> bool {
        self.next.is_some()
    }

    /// Whether what is meant for the turn with this id would now hit another.
    pub fn has_other_turn_than(&self, id: &str) -> bool {
        let waiting = || self.first_free().map(|first| first != id);
        self.next.iter().chain(&self.open).next().map(|turn| turn.id != id).or_else(waiting).unwrap_or(false)
    }

    /// Whether the agent has begun work whose turn has no id in the log yet.
    pub fn has_unnamed_turn(&self) -> bool {
        self.next.as_ref().is_some_and(|next| next.is_agents)
    }

    pub fn is_done(&self) -> bool {
        self.open.is_none() && self.waiting.is_empty() && self.finished.len() == self.accepted
    }

    pub fn hold(&mut self, hold: bool) {
        self.is_half_done &= !hold;
        self.next.take_if(|next| hold && !next.is_agents);
        self.waiting.iter_mut().for_each(|(prompt, held)| *held = hold && prompt.not_before.is_none());
    }

    pub fn cancel(&mut self) {
        self.fail_next_prompt("cancelled");
        self.cut("cancelled");
        self.hold(true);
    }

    /// A prompt that the agent never got keeps its place in the queue.
    pub fn interrupt(&mut self) {
        self.hold(true);
        self.cut("interrupted");
    }

    pub fn reported(&mut self, report: &RunReport) {
        match (report, self.open.as_mut().filter(|turn| turn.end.is_none())) {
            (RunReport::Ready(run), _) if self.process == Process::Starting => {
                (self.process, self.is_steerable) = (Process::Ready, run.abilities.steerable);
            }
            (RunReport::WorkBegan, None) => self.is_working = self.process == Process::Ready,
            (RunReport::WorkEnded, turn) => {
                self.is_working = false;
                if turn.is_some_and(|turn| turn.is_agents) {
                    self.finish("end_turn");
                }
            }
            (RunReport::Update(_), None) if self.is_working && self.process == Process::Ready => {
                assert!(self.free().any(|it| it.delivery != Delivery::Queue), "the agent's work is logged in a turn");
            }
            (RunReport::TurnEnded { stop_reason, .. }, Some(turn)) => {
                turn.has_fork_point = true;
                self.finish(stop_reason);
            }
            (RunReport::TurnFailed(_), _) => self.finish("error"),
            (RunReport::OutOfQuota(_), Some(turn)) => turn.is_out_of_quota = true,
            (RunReport::EndingAt(_), Some(turn)) => turn.has_end_time = true,
            (RunReport::Lost(_), Some(Turn { cut: None, .. })) => {
                self.cut("error");
                self.hold(true);
            }
            (RunReport::Steered { prompt_id, has_joined }, turn) => {
                assert_eq!(self.steering.take().as_ref(), Some(prompt_id));
                match (has_joined, turn) {
                    (true, turn) => turn.expect("a steer joins before the end").joined.push(prompt_id.clone()),
                    (false, turn) => turn.into_iter().for_each(|turn| turn.has_refused_steer = true),
                }
            }
            (RunReport::Exited { failure }, _) => self.exited(failure.is_some()),
            _ => {}
        }
    }

    fn exited(&mut self, has_failure: bool) {
        let was_asked_to = std::mem::take(&mut self.process) == Process::Stopping;
        let was_unseen = std::mem::take(&mut self.has_agent_ended);
        self.is_working = false;
        if !was_asked_to && !has_failure {
            self.interrupt();
        }
        if self.steering.take().is_some() {
            self.hold(true);
        }
        self.finish("error");
        if !was_asked_to && !was_unseen && self.fail_next_prompt("error") {
            self.hold(true);
        }
    }

    pub fn logged(&mut self, fact: &Fact) {
        match fact {
            Fact::Prompt(prompt) => self.accept(prompt),
            Fact::PromptEdited { prompt_id, text } => self.entry(prompt_id).0.rewrite(text.clone()),
            Fact::PromptRescheduled { prompt_id, not_before } => {
                let (prompt, held) = self.entry(prompt_id);
                (prompt.not_before, *held) = (*not_before, false);
                self.next.take_if(|next| next.id == *prompt_id && not_before.is_some());
            }
            Fact::PromptRemoved { prompt_id } => {
                self.take(prompt_id);
                self.finished.push(prompt_id.clone());
                self.next.take_if(|next| next.id == *prompt_id);
                if self.is_half_done && self.free().all(|it| it.delivery == Delivery::Queue) {
                    self.hold(true);
                }
            }
            Fact::PromptJoined { prompt_id, turn, .. } => {
                let open = self.open.as_ref().unwrap();
                assert_eq!(
                    (turn, Some(prompt_id)),
                    (&open.id, open.joined.last()),
                    "only what the agent took has joined"
                );
                self.take(prompt_id);
            }
            Fact::TurnStarted { prompt_id, .. } if self.stillborn.as_ref().is_some_and(|it| it.id == *prompt_id) => {}
            Fact::TurnStarted { prompt_id, origin, checkpoint, .. } => {
                self.started(prompt_id, origin.is_some(), checkpoint)
            }
            Fact::TurnEnded { prompt_id, stop_reason, joined, usage_limit, fork_point, ended_at, .. } => {
                let turn = self.stillborn.take().or_else(|| self.open.take()).expect("only a started turn ends");
                assert_eq!((prompt_id, Some(stop_reason), joined), (&turn.id, turn.end.as_ref(), &turn.joined));
                assert_eq!(usage_limit.is_some(), turn.is_out_of_quota && turn.cut.is_none());
                assert_eq!(fork_point.is_some(), turn.has_fork_point);
                assert_eq!(ended_at.is_some(), turn.has_end_time && self.had_outage);
                self.finished.extend(turn.joined.into_iter().chain((!turn.is_agents).then_some(turn.id)));
            }
            Fact::Notice(notice) if notice.code == NoticeCode::NoAnswer => {
                assert!(self.open.as_ref().is_some_and(|turn| !turn.is_agents && !turn.is_out_of_quota));
            }
            _ => {}
        }
    }

    pub fn commanded(&mut self, command: &RunCommand) {
        match command {
            RunCommand::Prompt(prompt) => {
                assert_eq!(self.open.as_ref().map(|turn| &turn.id), Some(&prompt.prompt_id), "it is logged first");
            }
            RunCommand::Steer(prompt) => {
                assert_eq!(self.joining_steer(), Some(prompt.prompt_id.clone()));
                self.steering = Some(prompt.prompt_id.clone());
            }
            RunCommand::Cancel if self.uncut_turn().is_some() => {
                let can_wait = self.overtakers.is_empty() || self.steering.is_some() || self.joining_steer().is_some();
                assert!(!can_wait, "a turn is cut only for a prompt that can't join it");
                self.preempt();
            }
            RunCommand::Stop => self.process = Process::Stopping,
            _ => {}
        }
    }

    /// Works out what comes next, now that something has happened.
    pub fn advance(&mut self) {
        let is_overtaken = self.free().any(|it| it.delivery != Delivery::Queue) && !self.has_agent_ended;
        if !is_overtaken {
            self.expect_work();
        }
        if self.uncut_turn().is_some_and(|turn| turn.is_agents) && self.steer_to_go_on_with().is_some() {
            self.finish("end_turn");
        }
        if self.open.is_some() || self.next.is_some() || self.has_agent_ended {
            return;
        }
        let first = self.first_free();
        self.overtakers = self.free_ids(Delivery::Steer).filter(|id| Some(id) != first.as_ref()).collect();
        self.next = first.map(|id| Turn { id, ..Turn::default() });
    }

    fn first_free(&self) -> Option<String> {
        let resumes = self.free().filter(|it| it.resumes).map(|it| it.prompt_id.clone());
        let mut in_order = self.free_ids(Delivery::Steer).chain(resumes).chain(self.free_ids(Delivery::Queue));
        self.free_ids(Delivery::Interrupt).last().or(in_order.next())
    }

    fn free_ids(&self, delivery: Delivery) -> impl Iterator<Item = String> {
        self.free().filter(move |it| it.delivery == delivery).map(|it| it.prompt_id.clone())
    }

    /// The steer that must be sent to the agent now.
    pub fn joining_steer(&self) -> Option<String> {
        self.uncut_turn().filter(|turn| !turn.is_agents && !turn.has_refused_steer && !self.is_undo_untold)?;
        let is_interrupted =
            self.free().any(|it| it.delivery == Delivery::Interrupt && self.overtakers.contains(&it.prompt_id));
        let steer = self.steer_to_go_on_with().filter(|steer| !steer.text.starts_with('/') && !is_interrupted)?;
        Some(steer.prompt_id.clone())
    }

    fn steer_to_go_on_with(&self) -> Option<&Prompt> {
        let can_steer = self.is_steerable && self.process == Process::Ready && self.steering.is_none();
        let first = self.overtakers.first().filter(|_| can_steer && !self.has_agent_ended)?;
        self.free().find(|it| it.prompt_id == *first).filter(|it| strict(it).is_none() || strict(it) == self.mode)
    }

    fn accept(&mut self, prompt: &Prompt) {
        assert!(self.expected_delivery.take().is_none_or(|it| it == prompt.delivery), "only the turn seen is hit");
        self.accepted += 1;
        self.waiting.push((prompt.clone(), false));
        match prompt.delivery {
            Delivery::Queue => {}
            Delivery::Interrupt if self.next.as_ref().is_none_or(|next| next.is_agents) => self.preempt(),
            Delivery::Interrupt | Delivery::Steer => self.overtakers.push(prompt.prompt_id.clone()),
        }
    }

    fn started(&mut self, id: &str, is_agents: bool, checkpoint: &Option<String>) {
        let next = self.next.take().expect("a turn starts only for a prompt that is free to run, or for work");
        assert!(self.open.is_none() && next.is_agents == is_agents, "turns run one at a time, and work goes first");
        if let Some(latest) = self.latest.take().filter(|_| self.is_working) {
            assert_eq!(*checkpoint, Some(latest), "work that is under way starts from the latest checkpoint");
        }
        if !is_agents {
            assert_eq!(id, next.id, "prompts run in the contract's order");
            assert!(self.steering.is_none(), "no prompt passes a steer that may have joined");
            let prompt = self.take(id);
            let keeps_mode = std::mem::take(&mut self.is_working) && prompt.delivery == Delivery::Steer;
            self.mode = strict(&prompt).or(self.mode.filter(|_| keeps_mode));
            (self.is_half_done, self.had_outage) = (false, false);
            self.is_undo_untold &= prompt.text.starts_with('/');
            if prompt.resumes {
                self.hold(false);
            }
        }
        self.open = Some(Turn { id: id.into(), ..next });
    }

    fn finish(&mut self, reason: &str) {
        let Some(turn) = self.open.as_mut().filter(|turn| turn.end.is_none()) else { return };
        turn.end = Some(turn.cut.unwrap_or(reason).into());
        match (turn.cut, reason, turn.is_out_of_quota) {
            (Some(_), ..) | (_, "end_turn", false) => {}
            (_, "cancelled", false) if self.steering.is_some() => self.is_half_done = true,
            _ => self.hold(true),
        }
    }

    fn fail_next_prompt(&mut self, reason: &str) -> bool {
        let Some(next) = self.next.take_if(|next| !next.is_agents) else { return false };
        self.take(&next.id);
        self.stillborn = Some(Turn { end: Some(reason.into()), ..next });
        true
    }

    fn expect_work(&mut self) {
        let has_turn = self.open.iter().chain(&self.next).any(|it| it.end.is_none() && it.is_agents);
        if self.is_working && self.process == Process::Ready && !has_turn {
            (self.next, self.overtakers) = (Some(Turn { is_agents: true, ..Turn::default() }), Vec::new());
        }
    }

    /// Returns whether there was a turn to cut.
    fn cut(&mut self, reason: &'static str) -> bool {
        self.expect_work();
        let turn = self.open.iter_mut().chain(&mut self.next).find(|turn| turn.end.is_none());
        turn.filter(|turn| turn.cut.is_none()).map(|turn| turn.cut = Some(reason)).is_some()
    }

    fn preempt(&mut self) {
        self.is_half_done |= self.cut("cancelled");
    }

    fn uncut_turn(&self) -> Option<&Turn> {
        self.open.as_ref().filter(|turn| turn.cut.is_none() && turn.end.is_none())
    }

    fn free(&self) -> impl Iterator<Item = &Prompt> {
        self.waiting.iter().filter(|(it, held)| !held && it.not_before.is_none()).map(|(prompt, _)| prompt)
    }

    fn entry(&mut self, id: &str) -> &mut (Prompt, bool) {
        self.waiting.iter_mut().find(|(prompt, _)| prompt.prompt_id == id).expect("the prompt waits")
    }

    fn take(&mut self, id: &str) -> Prompt {
        let prompt = self.entry(id).0.clone();
        self.waiting.retain(|(prompt, _)| prompt.prompt_id != id);
        self.overtakers.retain(|overtaker| overtaker != id);
        prompt
    }
}
