//! Finding the turns of an agent's history that a session lacks.
//!
//! Agents give a prompt no id that we know, so turns are paired by what was said. `known` has the session's side,
//! `told` the agent's, and `likeness` compares one turn of each.

mod known;
mod likeness;
#[cfg(test)]
mod tests;
mod told;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use known::{Known, KnownPrompt};
use likeness::{Likeness, holds};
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

    let mut partners = pair_followed(&ours, &theirs);
    pair_the_rest(&ours, &theirs, &mut partners);
    let last_pair = partners.iter().enumerate().rev().find_map(|(told, partner)| Some((told, (*partner)?)));
    let start = partners.iter().position(Option::is_some).filter(|_| begins_late).unwrap_or(0);

    let mut facts = Vec::new();
    for (place, (turn, partner)) in theirs.into_iter().zip(partners).enumerate().skip(start) {
        match partner.map(|partner| ours[partner].turn) {
            // The agent may have gone on with the session's last turn after we stopped following it.
            Some(known) if last_pair == partner.map(|partner| (place, partner)) && known.is_cut_short() => {
                if ours.last().is_some_and(|last| std::ptr::eq(last.turn, known)) {
                    facts.extend(turn.rest_after(known));
                } else if known.answer.is_empty() && told::is_news(&turn.answer, known) {
                    facts.extend(turn.into_facts());
                }
            }
            None if turn.is_worth_storing() && !is_part_of_another(&turn, &ours) => facts.extend(turn.into_facts()),
            _ => {}
        }
    }
    facts
}

/// The likeliest pairing of the turns that the session followed as they ran, which both sides have in the same order.
/// For each told turn, it gives its known partner.
fn pair_followed(ours: &[KnownPrompt], theirs: &[ToldTurn]) -> Vec<Option<usize>> {
    // `best[k][t]` is the score of the best pairing of the turns from `k` on with those from `t` on.
    let mut best = vec![vec![0; theirs.len() + 1]; ours.len() + 1];
    let with_pair = |best: &[Vec<u32>], k: usize, t: usize| {
        let likeness = Some(&ours[k]).filter(|it| !it.turn.is_imported).and_then(|it| Likeness::of(it, &theirs[t]));
        likeness.filter(Likeness::is_close).map(|likeness| likeness.score() + best[k + 1][t + 1])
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

fn pair_the_rest(ours: &[KnownPrompt], theirs: &[ToldTurn], partners: &mut [Option<usize>]) {
    let mut free = BTreeSet::from_iter(0..ours.len());
    partners.iter().flatten().for_each(|k| _ = free.remove(k));
    // An imported turn may have been stored after turns that followed it, so its order says nothing.
    for (turn, partner) in theirs.iter().zip(&mut *partners).filter(|(_, partner)| partner.is_none()) {
        let imported = free.iter().filter(|k| ours[**k].turn.is_imported);
        let close = imported.filter_map(|k| Some((Likeness::of(&ours[*k], turn).filter(Likeness::is_close)?, *k)));
        *partner = close.min_by_key(|(likeness, _)| Reverse(likeness.score())).and_then(|(_, k)| free.take(&k));
    }
    // Where one side has no answer, only the order and the prompt speak for a pair. So these take what is left.
    let mut earliest = 0;
    for (turn, partner) in theirs.iter().zip(partners) {
        if partner.is_none() {
            let fits = |k: &usize| Likeness::of(&ours[*k], turn).is_some_and(|likeness| !likeness.is_close());
            *partner = free.range(earliest..).copied().find(fits).and_then(|k| free.take(&k));
        }
        earliest = partner.filter(|k| !ours[*k].turn.is_imported).map_or(earliest, |k| earliest.max(k + 1));
    }
}

/// An agent may split a turn where we did not, as at a compaction or at a message of a hook's.
fn is_part_of_another(turn: &ToldTurn, ours: &[KnownPrompt]) -> bool {
    let has_it = |known: &KnownPrompt| turn.prompt.is_none() && holds(&known.turn.answer, &turn.answer);
    ours.iter().any(|known| turn.shares_id_with(known.turn) || has_it(known))
}
