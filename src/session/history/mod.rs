//! Finding the turns of an agent's history that a session lacks.
//!
//! Agents give a prompt no id that we know, so turns are paired by what was said. `known` has the session's side,
//! `told` the agent's, and `likeness` compares one turn of each.

mod known;
mod likeness;
#[cfg(test)]
mod tests;
mod told;

use known::{Known, KnownPrompt};
use likeness::{Likeness, TELLING_BYTES, holds};
use rusqlite::Connection;
use told::ToldTurn;

use crate::model::event::Fact;
use crate::model::update::Update;
use crate::store::{self, transcript};

/// At most this many of the latest turns of each side are compared. Earlier ones count as known.
const MAX_KNOWN: usize = 1000;
const MAX_TOLD: usize = 4000;

/// The events that bring the session up to date with `history`.
pub fn lacking(db: &Connection, session: &str, history: Vec<Update>) -> store::Result<Vec<Fact>> {
    let mut known = Known::default();
    transcript::replay(db, session, |event| known.add(event.seq, event.fact))?;
    Ok(lacking_in(&known, history))
}

fn lacking_in(known: &Known, history: Vec<Update>) -> Vec<Fact> {
    let mut ours = known.prompts();
    let mut theirs = told::turns(history, &ours);
    if ours.is_empty() {
        return theirs.into_iter().filter(ToldTurn::is_worth_storing).flat_map(ToldTurn::into_facts).collect();
    }
    let begins_late = ours.drain(..ours.len().saturating_sub(MAX_KNOWN)).count() > 0 || ours[0].turn.begins_late;
    theirs.drain(..theirs.len().saturating_sub(MAX_TOLD));

    let mut partners = pair_in_order(&ours, &theirs);
    let last_pair = partners.iter().enumerate().rev().find_map(|(told, partner)| Some((told, (*partner)?)));
    pair_the_rest(&ours, &theirs, &mut partners);
    let start = partners.iter().position(Option::is_some).filter(|_| begins_late).unwrap_or(0);

    let mut facts = Vec::new();
    for (place, (turn, partner)) in theirs.into_iter().zip(partners).enumerate().skip(start) {
        match partner.map(|partner| ours[partner].turn) {
            // The agent may have gone on with the session's last turn after we stopped following it.
            Some(known) if last_pair == partner.map(|partner| (place, partner)) && known.is_cut_short() => {
                if ours.last().is_some_and(|last| std::ptr::eq(last.turn, known)) {
                    facts.extend(turn.rest_after(known));
                } else if known.answer.is_empty() && !turn.answer.is_empty() {
                    facts.extend(turn.into_facts());
                }
            }
            None if turn.is_worth_storing() && !is_part_of_another(&turn, &ours) => facts.extend(turn.into_facts()),
            _ => {}
        }
    }
    facts
}

/// The likeliest pairing that keeps the order of both sides. For each told turn, it gives its known partner.
fn pair_in_order(ours: &[KnownPrompt], theirs: &[ToldTurn]) -> Vec<Option<usize>> {
    // `best[k][t]` is the score of the best pairing of the turns from `k` on with those from `t` on.
    let mut best = vec![vec![0; theirs.len() + 1]; ours.len() + 1];
    let with_pair = |best: &[Vec<u32>], k: usize, t: usize| {
        Likeness::of(&ours[k], &theirs[t]).map(|likeness| likeness.score() + best[k + 1][t + 1])
    };
    for k in (0..ours.len()).rev() {
        for t in (0..theirs.len()).rev() {
            best[k][t] = with_pair(&best, k, t).unwrap_or(0).max(best[k + 1][t]).max(best[k][t + 1]);
        }
    }
    // Among equals, the earliest told turn is paired, since new turns mostly come last.
    let (mut partners, mut k, mut t) = (vec![None; theirs.len()], 0, 0);
    while k < ours.len() && t < theirs.len() {
        if with_pair(&best, k, t) == Some(best[k][t]) {
            (partners[t], k, t) = (Some(k), k + 1, t + 1);
        } else if best[k + 1][t] == best[k][t] {
            k += 1;
        } else {
            t += 1;
        }
    }
    partners
}

/// A turn that came in late was stored after turns that followed it, so some partners are out of order.
fn pair_the_rest(ours: &[KnownPrompt], theirs: &[ToldTurn], partners: &mut [Option<usize>]) {
    let mut is_taken = vec![false; ours.len()];
    partners.iter().flatten().for_each(|k| is_taken[*k] = true);
    let (first_known, last_told) = (is_taken.iter().position(|it| *it), partners.iter().rposition(Option::is_some));
    for (t, (turn, partner)) in theirs.iter().zip(partners).enumerate().filter(|(_, (_, partner))| partner.is_none()) {
        // A new turn may repeat one that was compacted away, short answer and all.
        let was_forgotten = |k: usize| {
            first_known.is_some_and(|first| k < first && (ours[k].turn.is_imported || !ours[first].turn.is_imported))
        };
        let may_repeat = |k| was_forgotten(k) && Some(t) > last_told && turn.answer.len() < TELLING_BYTES;
        let is_alike = |k: usize, it: Likeness| it.shares_id || it.is_close() && !may_repeat(k);
        let fits = |&k: &usize| !is_taken[k] && Likeness::of(&ours[k], turn).is_some_and(|it| is_alike(k, it));
        *partner = (0..ours.len()).find(fits);
        partner.iter().for_each(|k| is_taken[*k] = true);
    }
}

/// An agent may split a turn where we did not, as at a compaction or at a message of a hook's.
fn is_part_of_another(turn: &ToldTurn, ours: &[KnownPrompt]) -> bool {
    let has_it = |known: &KnownPrompt| turn.prompt.is_none() && holds(&known.turn.answer, &turn.answer);
    ours.iter().any(|known| turn.shares_id_with(known.turn) || has_it(known))
}
