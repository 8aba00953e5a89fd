//! What each report of the agent does to its session.

use super::turns::CutReason;
use super::{AgentState, Effect, Step, Timer};
use crate::agent::RunReport;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{CancelCause, Fact, Notice, NoticeCode, Opened, by, stop};
use crate::process::ProcessSurvey;
use crate::session::inbox::PendingApproval;

impl Step<'_> {
    pub(super) fn report(&mut self, report: RunReport) {
        let session = &mut *self.session;
        match report {
            RunReport::Ready(run) => {
                if session.process == AgentState::Starting {
                    session.process = AgentState::Ready;
                }
                (session.memory.adopting, session.memory.released) = (false, false);
                (session.is_resumable, session.is_steerable) = (run.abilities.resumable, run.abilities.steerable);
                session.memory.agent_session = Some(run.agent_session.clone());
                // An agent that has copied the conversation needs no account of it.
                if let (Some(briefing), Opened::New | Opened::Fork) = (&mut session.briefing, run.opened) {
                    briefing.is_copied = run.opened == Opened::Fork;
                }
                self.log(Fact::RunStarted(run));
            }
            RunReport::Greeted(_) | RunReport::Listed(_) | RunReport::JobOutput { .. } | RunReport::JobEnded { .. } => {
            }
            RunReport::Desk(report) => self.desk_report(report),
            // The owner turns it into `Input::Recalled`.
            RunReport::History(_) => {}
            RunReport::Steered { prompt_id, has_joined } => self.steered(&prompt_id, has_joined),
            // Work that crossed a prompt of ours is part of that prompt's turn, and its end is not reported.
            RunReport::WorkBegan if session.running_turn().is_some() || session.process != AgentState::Ready => {}
            RunReport::WorkBegan => session.is_working = true,
            RunReport::WorkGoesOn => session.is_working = session.process == AgentState::Ready,
            RunReport::WorkFailed(notice) => {
                if let Some(turn) = session.turn.as_mut().filter(|turn| turn.origin.is_some() && turn.cut.is_none()) {
                    turn.has_failed = true;
                    self.log(Fact::Notice(notice));
                }
            }
            RunReport::WorkEnded => {
                session.is_working = false;
                if let Some(has_failed) = session.turn.as_ref().and_then(|turn| turn.origin.map(|_| turn.has_failed)) {
                    self.end_turn(if has_failed { stop::ERROR } else { stop::END_TURN });
                }
            }
            RunReport::OutOfQuota(limit) => {
                session.running_turn().into_iter().for_each(|it| it.usage_limit = Some(limit))
            }
            RunReport::EndingAt(time) => session.running_turn().into_iter().for_each(|it| it.ended_at = Some(time)),
            RunReport::Tasks(tasks) => self.list_tasks(tasks),
            RunReport::Quota(windows) => self.log(Fact::Quota { windows }),
            RunReport::Update(update) => {
                if let Some(turn) = session.running_turn() {
                    turn.answered |= update.kind() == "agent_message_chunk"
                        && update.text().is_none_or(|(_, text)| !text.trim().is_empty());
                }
                let call = update.tool_call();
                self.log(Fact::Update { update });
                call.inspect(|call| self.call_updated(call));
            }
            RunReport::Options(options) if options == session.memory.options => {}
            RunReport::Options(options) => {
                session.memory.options.clone_from(&options);
                self.log(Fact::Options { options });
            }
            RunReport::Chosen { id, value } => {
                session.memory.chosen.insert(id.clone(), value.clone());
                self.log(Fact::OptionChosen { option_id: id, value });
            }
            RunReport::Asked { request, call, options } => self.ask(request, call, options),
            RunReport::Questioned { request, call, question } => {
                self.add_approval(PendingApproval::for_question(request, call, question), false)
            }
            RunReport::Withdrawn { request } => self.withdraw(|permission| permission.request == request, by::AGENT),
            RunReport::TurnEnded { stop_reason, stderr, fork_point } => {
                let Some(turn) = session.running_turn().filter(|turn| turn.origin.is_none()) else { return };
                turn.fork_point = fork_point;
                self.explain_silence(&stop_reason, &stderr);
                self.end_turn(&stop_reason);
            }
            RunReport::TurnFailed(notice) => {
                let Some(turn) = session.running_turn().filter(|turn| turn.origin.is_none()) else { return };
                // Some agents answer a cancel with an error.
                if turn.cut.is_none() {
                    self.log(Fact::Notice(notice));
                }
                self.end_turn(stop::ERROR);
            }
            RunReport::Lost(notice) => {
                let spoils_turn = session.running_turn().is_some_and(|turn| turn.cut.is_none());
                self.log(Fact::Notice(notice));
                if spoils_turn {
                    self.cut(CutReason::Fault, by::DAEMON);
                    self.hold_queue(true);
                }
            }
            // Nothing is lost if there was no conversation, or if the agent is about to be told it.
            RunReport::Notice(notice)
                if notice.code == NoticeCode::ContextLost && (!session.has_turns || session.briefing.is_some()) => {}
            RunReport::Notice(notice) => self.log(Fact::Notice(notice)),
            // Stopping an agent that has already ended would hide why it ended.
            RunReport::Surveyed(_) if session.has_agent_ended => {}
            RunReport::Surveyed(survey) => self.surveyed(&survey),
            RunReport::Exited { failure } => self.exited(failure),
        }
    }

    fn surveyed(&mut self, ProcessSurvey { commands, others }: &ProcessSurvey) {
        self.session.surveying = false;
        if self.session.renewal.is_surveying() {
            return self.surveyed_for_servers(commands);
        }
        let notice = |code: NoticeCode, names: &[String], words: Phrase| {
            (!names.is_empty()).then(|| Fact::Notice(code.saying(words + format!(": {}.", names.join(", ")))))
        };
        let notice = match self.session.timer() {
            _ if self.session.shutting_down => notice(
                NoticeCode::ProcessesEnded,
                commands,
                phrase!(ended_by_shutdown, "The daemon stopped, which ended what the agent was running"),
            ),
            Some(Timer::Idle) if commands.is_empty() => {
                self.stop();
                notice(
                    NoticeCode::ProcessesEnded,
                    others,
                    phrase!(ended_by_sleep, "The idle agent was put to sleep, which also ended"),
                )
            }
            Some(Timer::Idle) => {
                self.session.kept_awake = true;
                notice(
                    NoticeCode::KeptAwake,
                    commands,
                    phrase!(kept_awake, "The agent stays awake until you stop the session, or these end"),
                )
            }
            // The agent may want to report that its command has ended, so its idle time begins only now.
            Some(Timer::KeptAwake) => {
                self.session.kept_awake = !commands.is_empty();
                None
            }
            None if self.session.is_stale && self.session.has_unsent_turn() && !self.session.is_working => {
                self.renew(commands)
            }
            Some(Timer::Cancel(_)) | None => None,
        };
        self.effects.extend(notice.map(Effect::Log));
    }

    /// Stops an agent that lacks the new MCP servers or fence, unless that would lose work. The next prompt restarts it.
    fn renew(&mut self, commands: &[String]) -> Option<Fact> {
        self.session.is_stale = false;
        let loss = match commands {
            [_, ..] => phrase!(would_end, "end {commands}", commands = commands.join(", ")),
            [] if !self.session.inbox.pending().is_empty() => {
                phrase!(would_cut_off_request, "cut off the work that it is asking about")
            }
            [] if !self.session.tasks.is_empty() => {
                phrase!(would_end_tasks, "end the work that it has in the background")
            }
            [] if self.session.has_turns && !self.session.is_resumable => {
                phrase!(would_forget, "make it forget this conversation")
            }
            [] => {
                self.stop();
                return None;
            }
        };
        if std::mem::take(&mut self.session.is_fence_stale) {
            return Some(Fact::Notice(NoticeCode::FenceUnchanged.saying(phrase!(
                fence_unchanged,
                "The agent gets the fence's new settings when it next starts. To restart it now would {loss}. Stop \
                 the session to have it restarted anyway.",
                loss
            ))));
        }
        let message = phrase!(
            editor_servers_later,
            "The agent gets the editor's MCP servers when it next starts. To restart it now would {loss}.",
            loss
        );
        Some(Fact::Notice(NoticeCode::ServersSkipped.saying(message)))
    }

    fn exited(&mut self, failure: Option<Notice>) {
        let was_asked_to = self.session.process == AgentState::Stopping;
        let was_abandoned = !was_asked_to && failure.is_none();
        let ended_unseen = std::mem::take(&mut self.session.has_agent_ended);
        self.session.process = AgentState::Absent { failed: !was_asked_to && !was_abandoned };
        // If a terminal closes between turns, the prompts that wait for it go to an agent with no terminal.
        let was_at_desk = self.session.desk.take().is_some();
        // Whoever has quit the interface may well open the conversation again without Longleash.
        self.session.memory.released |= was_at_desk;
        // A terminal that closes interrupts its turn as a restart does, but no restart is to blame.
        self.withdraw_because(|_| was_at_desk, CancelCause::AgentExited, by::DAEMON);
        if was_abandoned && (!was_at_desk || self.session.turn.is_some()) {
            self.interrupt();
        }
        (self.session.surveying, self.session.kept_awake, self.session.is_working) = (false, false, false);
        // Nobody knows whether the agent acted on this steer, so only the user may send it again.
        if self.session.steering.take().is_some() {
            self.hold_queue(true);
        }
        if let Some(failure) = failure.filter(|_| !was_asked_to) {
            let was_kept_out = matches!(failure.code, NoticeCode::OpenElsewhere | NoticeCode::MayBeOpen);
            self.log(Fact::Notice(failure));
            // Nothing was begun, so there is nothing to resume.
            if was_kept_out {
                self.session.process = AgentState::Absent { failed: false };
                self.hold_queue(true);
            }
        }
        self.withdraw_because(|_| true, CancelCause::AgentExited, by::DAEMON);
        self.list_tasks(Vec::new());
        // A prompt that came while the agent was being stopped, or had already ended, is kept and starts a new agent.
        if self.session.turn.as_ref().is_some_and(|turn| !turn.is_unsent() || !was_asked_to && !ended_unseen) {
            self.end_turn(stop::ERROR);
        }
    }
}
