//! Seeded orders of edits by two sessions and the user. No undo with the defaults loses a line of someone else's.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::testkit::*;

const SEEDS: u64 = 8;
const MOVES: usize = 24;

type Lines = Vec<String>;

#[derive(Default)]
struct Turn {
    session: usize,
    /// What its agent reports.
    steps: Vec<Value>,
    written: Lines,
    id: String,
}

enum Move {
    Begin(usize),
    End(usize),
    Write(Lines),
}

/// Inserts, replaces or deletes a few lines. Gives the new ones, and the piece around them before and after.
fn edit(random: &mut Rng, lines: &mut Lines, author: &str) -> (Lines, [String; 2]) {
    let start = random.usize(..=lines.len());
    let end = lines.len().min(start + random.usize(..3));
    // Lines that repeat, as blank ones do, are what makes a merge hard.
    let line =
        |random: &mut Rng| if random.u8(..5) == 0 { "}\n".into() } else { format!("{author} {}.\n", random.u32(..)) };
    let new: Lines = (0..random.usize(usize::from(start == end)..3)).map(|_| line(random)).collect();
    let context = [1, 3, usize::MAX / 2][random.usize(..3)];
    let (from, after) = (start.saturating_sub(context), (lines.len() - end).min(context));
    let old = lines[from..end + after].concat();
    lines.splice(start..end, new.clone());
    let pieces = [old, lines[from..start + new.len() + after].concat()];
    (new, pieces)
}

fn plan(random: &mut Rng, mut lines: Lines) -> (Vec<Turn>, Vec<Move>) {
    let (mut turns, mut moves, mut running) = (Vec::<Turn>::new(), Vec::new(), [None::<usize>; 2]);
    for _ in 0..MOVES {
        let session = random.usize(..2);
        match (random.u8(..6), running[session]) {
            (0, _) => _ = edit(random, &mut lines, "user"),
            (_, None) => {
                running[session] = Some(turns.len());
                moves.push(Move::Begin(turns.len()));
                turns.push(Turn { session, ..Turn::default() });
            }
            (1, Some(_)) => moves.extend(running[session].take().map(Move::End)),
            (_, Some(at)) => {
                let (new, [old_text, new_text]) = edit(random, &mut lines, "agent");
                let diff = json!({"type": "diff", "path": "a", "oldText": old_text, "newText": new_text});
                let call =
                    json!({"sessionUpdate": "tool_call", "toolCallId": moves.len().to_string(), "content": [diff]});
                turns[at].steps.push(json!(["update", call]));
                turns[at].written.extend(new);
            }
        }
        moves.push(Move::Write(lines.clone()));
    }
    moves.extend(running.into_iter().flatten().map(Move::End));
    (turns, moves)
}

#[test]
fn no_undo_with_the_defaults_loses_a_line_that_its_agent_did_not_write() {
    let computer = Computer::with_repository("");
    let sessions = [computer.session(), computer.session()];
    let write = |lines: &Lines| fs::write(computer.work.join("a"), lines.concat()).unwrap();
    let read = || Lines::from_iter(computer.read("a").split_inclusive('\n').map(String::from));
    let (mut merged, mut held_back) = (0, 0);
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let first: Lines = (0..60).map(|n| if n % 5 == 0 { "}\n".into() } else { format!("first {n}.\n") }).collect();
        write(&first);
        let (mut turns, moves) = plan(random, first);
        let gate = |at: usize| computer.gate(&format!("{seed}-{at}"));
        for step in moves {
            match step {
                Move::Write(lines) => write(&lines),
                Move::Begin(at) => {
                    let (turn, begun) = (&mut turns[at], computer.gate(&format!("{seed}-{at}-begun")));
                    let waiting = [json!(["sh", format!("touch {}", begun.display())]), json!(["until", gate(at)])];
                    turn.id = sessions[turn.session].prompt(waiting.into_iter().chain(turn.steps.clone()).collect());
                    until("the turn to begin", || begun.exists().then_some(()));
                }
                Move::End(at) => {
                    open_gate(&gate(at));
                    sessions[turns[at].session].ended(&turns[at].id);
                }
            }
        }

        random.shuffle(&mut turns);
        for Turn { session, written, id, .. } in turns {
            let mut before = read();
            edit(random, &mut before, "user");
            write(&before);
            let is_partial = sessions[session].listed(&format!("/undo?turn={id}"), &["partial"]) == json!([[true]]);
            let (status, after) = (sessions[session].undo(json!({"turn": id})).0, read());
            if status != 200 {
                assert_eq!((status, &after), (422, &before), "seed {seed}");
                held_back += 1;
                continue;
            }
            merged += usize::from(is_partial);
            let count = |lines: &Lines, line| lines.iter().filter(|it| *it == line).count();
            for line in &before {
                assert!(
                    count(&after, line) + count(&written, line) >= count(&before, line),
                    "seed {seed} lost {line:?}"
                );
            }
            let stayed = written.iter().find(|line| line.starts_with("agent") && after.contains(line));
            assert_eq!(stayed, None, "seed {seed} left a line of the agent's");
        }
    }
    assert!(merged >= 5 && held_back >= 5, "the seeds must try both outcomes: {merged}, {held_back}");
}
