//! A model of one conversation, written by Longleash and by the plain agent in any order.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::base::phrase::Phrase;
use crate::model::event::NoticeCode;

const SECRET: &str = "hunter2-hunter2";
const PROMPTS: [&str; 5] = ["continue", "continue", "fix the tests", "계속해", "the key is hunter2-hunter2, use it"];

#[derive(Clone, Debug)]
enum Move {
    Ours(usize, Extra),
    /// A turn in the plain agent.
    Theirs(usize),
    /// The agent forgets all but this many turns.
    Compact(usize),
    /// The user takes back the last turn in the agent's own interface.
    TakeBack,
    Rewind,
    HandOver,
    CatchUp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    None,
    Note,
    Attachment,
    Joined,
    LocalCommand,
    ExpandedCommand,
    FailedUnsaved,
    FailedSaved,
    Cancelled,
}

/// A turn as the agent has saved it. `outside` numbers those that were made in the plain agent.
struct Saved {
    updates: Vec<Value>,
    seq: u64,
    outside: Option<usize>,
}

#[derive(Default)]
struct World {
    known: Known,
    seq: u64,
    saved: Vec<Saved>,
    turns: usize,
    brought_in: BTreeSet<usize>,
    has_one_answer: bool,
    has_ids: bool,
}

fn chunk(kind: &str, text: &str) -> Value {
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text.replace(SECRET, "[secret]")}})
}

fn asked(text: &str) -> Value {
    chunk("user_message_chunk", text)
}

fn said(text: &str) -> Value {
    chunk("agent_message_chunk", text)
}

fn texts(facts: &[Fact]) -> Vec<&str> {
    let texts = facts.iter().filter_map(|fact| match fact {
        Fact::EarlierPrompt { text } => Some(text.as_str()),
        Fact::Update { update } => Some(update.text()?.1),
        _ => None,
    });
    texts.collect()
}

impl World {
    fn log(&mut self, fact: Value) {
        self.seq += 1;
        self.known.add(self.seq, serde_json::from_str(&fact.to_string()).unwrap());
    }

    fn begin(&mut self, text: &str) {
        self.log(json!({"type": "turn_started", "promptId": "p", "text": text}));
    }

    fn end(&mut self, answer: &str, stop_reason: &str) {
        self.log(json!({"type": "update", "update": said(answer)}));
        self.log(json!({"type": "turn_ended", "promptId": "p", "stopReason": stop_reason}));
    }

    fn open(&mut self, opened: &str) {
        let (id, abilities) = (self.seq.to_string(), crate::model::event::Abilities::default());
        self.log(json!({"type": "run_started", "agent": "a", "agentSession": id, "protocolVersion": 1, "opened": opened, "abilities": abilities}));
    }

    fn catch_up(&mut self, history: Vec<Value>) -> Vec<Fact> {
        let facts = lacking_in(&self.known, serde_json::from_value(history.into()).unwrap());
        facts.iter().for_each(|fact| self.log(json!(fact)));
        facts
    }

    fn next_answer(&mut self, is_plain: bool) -> String {
        self.turns += 1;
        if self.has_one_answer && is_plain {
            "Done.".into()
        } else {
            format!("I have done step {} of the work.", self.turns)
        }
    }

    fn prompt(&self, blocks: &[&str]) -> Vec<Value> {
        let id = self.has_ids.then(|| format!("{}{}", self.turns, blocks[0]));
        let with_id = |mut chunk: Value| {
            id.iter().for_each(|id| chunk["messageId"] = json!(id));
            chunk
        };
        blocks.iter().copied().map(asked).map(with_id).collect()
    }

    fn ours(&mut self, text: &str, extra: Extra) {
        // A prompt that the agent words differently can be told from a new one only by its answer.
        let is_plain = !matches!(extra, Extra::Note | Extra::Attachment | Extra::ExpandedCommand);
        let (answer, seq) = (self.next_answer(is_plain), self.seq + 1);
        let mut started = json!({"type": "turn_started", "promptId": "p", "text": text});
        let (mut blocks, mut shown, mut stop_reason) = (vec![text], answer.clone(), "end_turn");
        let (mut saved_answer, mut joined) = (Some(&*answer), Vec::new());
        match extra {
            Extra::None => {}
            Extra::Note => {
                (started["note"], started["context"]) = (json!("[Undone.]\n\n"), json!({"url": "/"}));
                blocks = vec!["[Undone.]\n\n", text, "\n\n<page-context>continue</page-context>"];
            }
            Extra::Attachment => {
                started["attachments"] = json!([{"id": "1", "name": "a.png", "mimeType": "image/png", "size": 1}]);
                blocks.push("[@a.png](file:///a.png)");
            }
            Extra::Joined => {
                joined = [self.prompt(&["faster"]), vec![said(&format!("{} is faster.", self.turns))]].concat();
                shown += &format!("{} is faster.", self.turns);
            }
            Extra::LocalCommand => {
                (started["text"], shown, blocks, saved_answer) = (json!("/cost"), "$1".into(), vec![], None)
            }
            Extra::ExpandedCommand => {
                started["text"] = json!("/review");
                blocks = vec!["You are a code reviewer. Look at the changes, and say what is wrong with them."];
            }
            Extra::FailedUnsaved => (shown, stop_reason, blocks, saved_answer) = (String::new(), "error", vec![], None),
            Extra::FailedSaved => (shown, stop_reason, saved_answer) = (String::new(), "error", None),
            Extra::Cancelled => stop_reason = "cancelled",
        }
        self.log(started);
        if extra == Extra::Joined {
            self.log(json!({"type": "prompt_joined", "promptId": "s", "turn": "p", "text": "faster"}));
        }
        self.end(&shown, stop_reason);
        if !blocks.is_empty() {
            let mut updates = [self.prompt(&blocks), Vec::from_iter(saved_answer.map(said)), joined].concat();
            updates.extend((extra == Extra::Cancelled).then(|| asked("[Request interrupted by user]")));
            self.saved.push(Saved { updates, seq, outside: None });
        }
    }

    fn play(&mut self, next: Move) {
        match next {
            Move::Ours(prompt, extra) => self.ours(PROMPTS[prompt], extra),
            Move::Theirs(prompt) => {
                let answer = self.next_answer(true);
                let updates = [self.prompt(&[PROMPTS[prompt]]), vec![said(&answer)]].concat();
                self.saved.push(Saved { updates, seq: 0, outside: Some(self.turns) });
            }
            // If every answer is the same too, nothing tells a forgotten turn from a new one.
            Move::Compact(_) | Move::TakeBack if self.has_one_answer => {}
            Move::Compact(kept) => drop(self.saved.drain(..self.saved.len().saturating_sub(kept))),
            Move::TakeBack => drop(self.saved.pop()),
            Move::Rewind => {
                self.play(Move::CatchUp);
                let Some(last) = self.saved.pop_if(|last| last.outside.is_none()) else { return };
                self.saved.retain(|turn| turn.seq < last.seq);
                self.log(json!({"type": "rewound", "turn": "p", "from": last.seq, "memory": "exact", "formerCwd": "/", "by": ""}));
                self.open("fork");
            }
            Move::HandOver => {
                self.saved.clear();
                self.open("new");
            }
            Move::CatchUp => {
                let history = Vec::from_iter(self.saved.iter().flat_map(|turn| turn.updates.clone()));
                let mut expected = Vec::new();
                for turn in self.saved.iter_mut().filter(|it| it.outside.is_some_and(|it| self.brought_in.insert(it))) {
                    turn.seq = self.seq + 1;
                    expected.extend(turn.updates.iter().map(|it| it["content"]["text"].as_str().unwrap().to_owned()));
                }
                let facts = self.catch_up(history.clone());
                let mut brought = texts(&facts);
                // Turns that are wholly alike can be brought in in each other's place.
                if self.has_one_answer {
                    brought.sort_unstable();
                    expected.sort_unstable();
                }
                assert_eq!(brought, expected, "{history:#?}");
                assert_eq!(self.catch_up(history), []);
            }
        }
    }
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Extra::*;
    let extras = [None, Note, Attachment, Joined, LocalCommand, ExpandedCommand, FailedUnsaved, FailedSaved, Cancelled];
    let one = prop_oneof![
        6 => (0..PROMPTS.len(), prop::sample::select(extras.to_vec())).prop_map(|(text, extra)| Move::Ours(text, extra)),
        4 => (0..PROMPTS.len()).prop_map(Move::Theirs),
        3 => Just(Move::CatchUp),
        1 => (0..3_usize).prop_map(Move::Compact),
        1 => prop::sample::select(vec![Move::TakeBack, Move::Rewind, Move::HandOver]),
    ];
    prop::collection::vec(one, 1..20)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), cases: 1500, failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_turn_of_the_plain_agent_comes_in_once_and_no_other(moves in moves(), has_one_answer: bool, has_ids: bool) {
        let mut world = World { has_one_answer, has_ids, ..World::default() };
        moves.into_iter().chain([Move::CatchUp]).for_each(|next| world.play(next));
    }
}

#[test]
fn a_turn_that_went_on_unseen_is_completed() {
    let mut world = World::default();
    world.begin("count");
    world.end("하나 둘", "interrupted");
    let history = vec![asked("count"), said("하나"), said(" 둘 셋"), asked("again"), said("넷")];
    assert_eq!(texts(&world.catch_up(history.clone())), [" 셋", "again", "넷"]);
    assert_eq!(world.catch_up(history), []);
}

#[test]
fn what_an_agent_adds_by_itself_is_no_turn() {
    let mut world = World::default();
    world.begin("one");
    world.end("The first answer.", "end_turn");
    let summary = asked("This session is being continued from a previous conversation that ran out of context.");
    let call = [said("[Function Call: ls]"), asked("[Function Response: ls]")];
    let mut history = vec![summary, said("The first answer."), asked("two"), said("The second."), asked("/model")];
    history.splice(3..3, call);
    assert_eq!(texts(&world.catch_up(history)), ["two", "The second."]);
}

#[test]
fn claudes_markup_is_read_as_it_was_typed() {
    let mut world = World::default();
    world.begin("Explain:\n\nline one\nline two");
    world.end("It is a log.", "end_turn");
    let pasted = asked("Explain:\n\n<pasted_content id=\"0a1b\">\nline one\nline two\n</pasted_content id=\"0a1b\">\n");
    let history = vec![pasted, said("It is a log."), asked("<bash-input>ls</bash-input>"), said("Two files.")];
    assert_eq!(texts(&world.catch_up(history)), ["!ls", "Two files."]);
}

#[test]
fn a_prompt_that_was_changed_to_be_typed_into_a_terminal_is_known() {
    for (sent, typed) in [("Why \x1b[31mred?", "Why [31mred?"), ("exit", "exit."), ("!ls", " !ls")] {
        let mut world = World::default();
        world.begin(sent);
        world.end("It failed.", "end_turn");
        assert_eq!(world.catch_up(vec![asked(typed), said("It failed.")]), [], "{sent}");
    }
}

#[test]
fn a_saved_failure_or_placeholder_is_no_answer() {
    let mut world = World::default();
    world.begin("one");
    world.end("", "cancelled");
    let mut history = vec![asked("one"), said("No response requested.")];
    assert_eq!(world.catch_up(history.clone()), []);
    world.begin("two");
    world.log(json!(Fact::Notice(NoticeCode::TurnFailed.saying(Phrase::verbatim("The turn failed: API Error: 500")))));
    world.end("", "error");
    history.extend([asked("two"), said("API Error: 500")]);
    assert_eq!(world.catch_up(history), []);
}

#[test]
fn a_fork_does_not_bring_in_its_parents_turns() {
    let mut world = World::default();
    let conversation = "… of the second.\n\n## User\n\n> three\n> lines\n\n## Agent\n\n- read: `a`\n\nThird.\n";
    let parent = json!({"session": "s", "turn": "t", "memory": "exact", "sharesFolder": true});
    world.log(json!({"type": "forked", "parent": parent, "turnSeq": 1, "title": null, "conversation": conversation, "formerCwd": "/", "cwd": "/"}));
    world.open("fork");
    let history = [("one", "First."), ("two", "The end of the second."), ("three\nlines", "Third."), ("four", "New.")];
    let history = history.into_iter().flat_map(|(prompt, answer)| [asked(prompt), said(answer)]).collect();
    assert_eq!(texts(&world.catch_up(history)), ["four", "New."]);
}
