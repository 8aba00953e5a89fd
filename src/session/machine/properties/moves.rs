//! Everything that can happen to a session.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::config::Action;
use crate::model::event::{Delivery, PermissionMode};
use crate::session::inbox::Ruling;

/// What sets a prompt apart from a plain one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Plain,
    Mode(PermissionMode),
    SlashCommand,
    Delayed,
    Resumes,
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Remove,
    Rewrite,
    Delay,
    SendNow,
    /// The scheduler says that it is due, perhaps by a time that no longer holds.
    Due {
        is_early: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Move {
    Prompt(Delivery, Flavour),
    /// A steer or an interrupt for the turn that clients were shown when they last looked.
    LatePrompt(Delivery),
    /// A cancel for that turn.
    LateCancel,
    /// Clients are shown the session as it is now.
    Look,
    /// Edits any prompt that has not started.
    Edit(Index, Edit),
    Cancel,
    Continue,
    Stop,
    StopTask,
    ServersChanged,
    Undo,
    /// Answers any approval that was ever asked, pending or not, with a reason or without.
    Answer(Index, Ruling, bool),
    TimerFires,
    /// The policy's answer to call 0 becomes this.
    RulesChange(Action),
    /// The folder becomes a repository, or stops being one.
    GitToggles,
    VerdictsArrive,
    CheckpointEnds {
        succeeds: bool,
    },
    /// The agent acts, and the daemon reads all that it can.
    Agent(AgentMove),
    /// The agent acts, but its reports stay on their way, so that they cross whatever is sent next.
    AgentUnheard(AgentMove),
    ReportArrives,
    /// The daemon is killed, the agent goes on alone, and another daemon takes over.
    Outage(Vec<AgentMove>, Option<Loss>),
}

/// How an agent ends during an outage.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// Its host ends it, and leaves its reports.
    Abandoned,
    /// Its host is killed too, and the unread reports are gone.
    Rebooted,
}

#[derive(Clone, Debug)]
pub enum AgentMove {
    /// It does what it was told: gets ready, answers a survey, or exits.
    Complies,
    /// It ends its turn in this way, or else its own work.
    EndsTurn(&'static str),
    BeginsWork,
    AnswersSteer(bool),
    Asks(u8),
    Withdraws(Index),
    UpdatesCall(u8, &'static str),
    HasSubagent(bool),
    Overflows,
    Crashes,
}

fn agent_move() -> impl Strategy<Value = AgentMove> {
    prop_oneof![
        20 => Just(AgentMove::Complies),
        12 => select(&["end_turn", "end_turn", "end_turn", "cancelled", "error", "quota"][..]).prop_map(AgentMove::EndsTurn),
        8 => Just(AgentMove::BeginsWork),
        10 => prop::bool::weighted(0.7).prop_map(AgentMove::AnswersSteer),
        7 => (0..3_u8).prop_map(AgentMove::Asks),
        1 => any::<Index>().prop_map(AgentMove::Withdraws),
        5 => (0..3_u8, select(&["pending", "in_progress", "completed"][..]))
            .prop_map(|(call, status)| AgentMove::UpdatesCall(call, status)),
        2 => any::<bool>().prop_map(AgentMove::HasSubagent),
        1 => select(vec![AgentMove::Overflows, AgentMove::Crashes]),
    ]
}

pub fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Delivery::{Interrupt, Queue, Steer};
    let flavour = prop_oneof![
        5 => Just(Flavour::Plain),
        2 => select(&[PermissionMode::Plan, PermissionMode::DontAsk, PermissionMode::Default][..]).prop_map(Flavour::Mode),
        3 => select(&[Flavour::SlashCommand, Flavour::Delayed, Flavour::Resumes][..]),
    ];
    let edits = [Edit::Remove, Edit::Remove, Edit::Rewrite, Edit::Delay, Edit::SendNow];
    let edit = prop_oneof![3 => select(edits.to_vec()), 1 => any::<bool>().prop_map(|is_early| Edit::Due { is_early })];
    let loss = prop::option::weighted(0.25, select(&[Loss::Abandoned, Loss::Rebooted][..]));
    let one = prop_oneof![
        10 => (select(&[Queue, Queue, Queue, Steer, Steer, Steer, Interrupt][..]), flavour)
            .prop_map(|(delivery, flavour)| Move::Prompt(delivery, flavour)),
        4 => select(vec![Move::LatePrompt(Steer), Move::LatePrompt(Interrupt), Move::LateCancel]),
        8 => Just(Move::Look),
        5 => (any::<Index>(), edit).prop_map(|(which, edit)| Move::Edit(which, edit)),
        5 => select(vec![Move::Cancel, Move::Cancel, Move::Continue, Move::Continue, Move::Stop, Move::TimerFires]),
        5 => (any::<Index>(), select(&[Ruling::Allow, Ruling::Deny][..]), any::<bool>())
            .prop_map(|(which, decision, has_reason)| Move::Answer(which, decision, has_reason)),
        1 => select(&[Action::Allow, Action::Ask, Action::Deny][..]).prop_map(Move::RulesChange),
        3 => select(vec![Move::GitToggles, Move::ServersChanged, Move::StopTask, Move::Undo]),
        16 => prop::bool::weighted(0.9).prop_map(|succeeds| Move::CheckpointEnds { succeeds }),
        12 => Just(Move::VerdictsArrive),
        32 => agent_move().prop_map(Move::Agent),
        10 => agent_move().prop_map(Move::AgentUnheard),
        4 => Just(Move::ReportArrives),
        4 => (prop::collection::vec(agent_move(), 0..5), loss).prop_map(|(moves, loss)| Move::Outage(moves, loss)),
    ];
    (any::<bool>(), prop::collection::vec(one, 0..160))
        .prop_map(|(is_in_git, moves)| is_in_git.then_some(Move::GitToggles).into_iter().chain(moves).collect())
}
