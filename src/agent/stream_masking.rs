//! Masking the texts that an agent streams: its answers, its thoughts, and the output of its commands.
//!
//! A secret may be split between chunks, so the end of a chunk is held back while it could be the start of a secret. It
//! is reported with the stream's next chunk, or else just before the first report that a reader would see after it.

use super::RunReport;
use super::terminal::DeskReport;
use crate::model::update::{StreamId, Update};
use crate::process::{ChunkMask, Mask};

/// The most streams that are remembered at once. Past that, the oldest is released.
const MAX_STREAMS: usize = 100;
/// Updates that add nothing to the end of the conversation, so a sentence goes on across them.
const BOOKKEEPING: [&str; 5] =
    ["usage_update", "available_commands_update", "current_mode_update", "config_option_update", "session_info_update"];

/// The streams whose text so far ends in what could be the start of a secret.
#[derive(Default)]
pub struct StreamMasks(Vec<MaskedStream>);

struct MaskedStream {
    id: StreamId,
    chunks: ChunkMask,
    /// An empty chunk of this stream, to carry the text that is released.
    blank: Update,
}

impl MaskedStream {
    fn release(&mut self, mask: &Mask) -> Option<RunReport> {
        let text = Some(self.chunks.release(mask)).filter(|text| !text.is_empty())?;
        let mut update = self.blank.clone();
        *update.chunk_mut()?.1 = text;
        Some(RunReport::Update(update))
    }

    /// Whether `report` must not overtake the text that this stream holds back.
    fn is_interrupted_by(&self, report: &RunReport) -> bool {
        match (&self.id, report) {
            (
                _,
                RunReport::TurnEnded { .. }
                | RunReport::TurnFailed(_)
                | RunReport::WorkEnded
                | RunReport::Exited { .. },
            ) => true,
            (StreamId::Output(call), RunReport::Update(update)) => {
                update.field("toolCallId") == call && update.tool_call().is_some_and(|it| it.is_finished())
            }
            (StreamId::Output(_), _) => false,
            (StreamId::Speech(voice, message), RunReport::Update(update)) => match update.text() {
                Some((next, _)) => next != *voice || update.message_id() != message.as_deref(),
                // An update with a title may be the first message about its call, and so add a new card.
                None if update.kind() == "tool_call_update" => update.field("title").is_string(),
                None => !BOOKKEEPING.contains(&update.kind()),
            },
            (StreamId::Speech(..), report) => !matches!(
                report,
                RunReport::Options(_)
                    | RunReport::Tasks(_)
                    | RunReport::Quota(_)
                    | RunReport::Chosen { .. }
                    | RunReport::Surveyed(_)
                    | RunReport::Desk(DeskReport::Obstacle(_) | DeskReport::CaughtUp(_) | DeskReport::Declined)
                    | RunReport::Withdrawn { .. }
            ),
        }
    }
}

impl StreamMasks {
    /// Returns the reports to send in place of `report`, in order.
    pub fn pass(&mut self, mask: &Mask, mut report: RunReport) -> impl Iterator<Item = RunReport> + use<> {
        let own = match &mut report {
            RunReport::Update(update) => update.chunk_mut().map(|(id, _)| id),
            _ => None,
        };
        // The update that finishes a call may carry the last chunk of its output. `masked` releases that stream.
        let is_own_output = |id: &StreamId| matches!(id, StreamId::Output(_)) && own.as_ref() == Some(id);
        let holding = self.0.iter_mut().filter(|it| it.chunks.holds_text());
        let interrupted = holding.filter(|it| !is_own_output(&it.id) && it.is_interrupted_by(&report));
        let mut released: Vec<_> = interrupted.filter_map(|stream| stream.release(mask)).collect();
        let report = match report {
            RunReport::Update(update) => self.masked(mask, update).map(RunReport::Update),
            other => Some(other),
        };
        if self.0.len() > MAX_STREAMS {
            released.extend(self.0.remove(0).release(mask));
        }
        released.into_iter().chain(report)
    }

    pub fn holds_text(&self) -> bool {
        self.0.iter().any(|stream| stream.chunks.holds_text())
    }

    pub fn release(&mut self, mask: &Mask) -> Vec<RunReport> {
        self.0.iter_mut().filter_map(|stream| stream.release(mask)).collect()
    }

    /// The state for a new stream. It copies that of the last message of the same kind, which may have begun a secret.
    /// The text which that message held back has already been released.
    fn start(&self, id: &StreamId) -> ChunkMask {
        let has_same_voice = |it: &&MaskedStream| matches!((&it.id, id), (StreamId::Speech(last, _), StreamId::Speech(new, _)) if last == new);
        self.0.iter().rfind(has_same_voice).map(|last| last.chunks.clone()).unwrap_or_default()
    }

    /// Masks the update's chunk. Returns `None` if all of its text is held back and it carries nothing else.
    fn masked(&mut self, mask: &Mask, mut update: Update) -> Option<Update> {
        let is_last = matches!(update.field("status").as_str(), Some("completed" | "failed"));
        let Some((id, text)) = update.chunk_mut() else { return Some(update) };
        let known = self.0.iter().position(|stream| stream.id == id);
        let mut chunks = known.map(|at| self.0.remove(at).chunks).unwrap_or_else(|| self.start(&id));
        let was_empty = text.is_empty();
        *text = mask.without_ends(chunks.push(mask, text));
        if is_last {
            *text += &chunks.release(mask);
        }
        let is_emptied = text.is_empty() && !was_empty && matches!(id, StreamId::Speech(..));
        if !chunks.is_idle() {
            self.0.push(MaskedStream { id, chunks, blank: update.blank_chunk() });
        }
        (!is_emptied).then_some(update)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const KEY: &str = "sk-Zq81hhx0PLm3aaVw77한글";

    /// The first two lanes are speech, and the others are the output of two commands.
    fn chunk(lane: usize, text: &str) -> Value {
        match ["agent_message_chunk", "agent_thought_chunk"].get(lane) {
            Some(kind) => json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}),
            None => json!({
                "sessionUpdate": "tool_call_update",
                "toolCallId": lane.to_string(),
                "_meta": {"terminal_output_delta": {"data": text}},
            }),
        }
    }

    /// What a reader sees: the conversation in order, and each command's output up to its end.
    fn seen(updates: impl Iterator<Item = Update>) -> [String; 3] {
        let (mut seen, mut last_voice) = (<[String; 3]>::default(), None);
        for mut update in updates {
            let lane = update.field("toolCallId").as_str().and_then(|id| id.parse::<usize>().ok());
            match update.chunk_mut() {
                Some((StreamId::Speech(voice, _), text)) => {
                    if last_voice.replace(voice) != Some(voice) {
                        seen[0] += &format!("<{voice:?}>");
                    }
                    seen[0] += text;
                }
                Some((StreamId::Output(_), text)) => seen[lane.unwrap() - 1] += text,
                None => {}
            }
            match (update.kind(), update.field("status").as_str()) {
                ("tool_call", _) => seen[0] += "<call>",
                (_, Some("completed")) => seen[lane.unwrap() - 1] += "<end>",
                _ => {}
            }
        }
        seen
    }

    /// The updates of one lane, in which only whole words are followed by something that interrupts.
    fn script(random: &mut fastrand::Rng, lane: usize) -> Vec<Value> {
        let mut text = String::new();
        for _ in 0..random.usize(1..5) {
            text += [KEY, "sk-Zq81", "tests", " ", "한글"][random.usize(..5)];
        }
        let (mut updates, mut rest) = (Vec::new(), text.as_str());
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..7)));
            updates.push(chunk(lane, piece));
            rest = after;
        }
        updates
    }

    #[test]
    fn interleaved_streams_lose_their_secrets_and_nothing_else() {
        let mut mask = Mask::default();
        mask.add(KEY);
        for seed in 0..1000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut speech = Vec::new();
            for _ in 0..3 {
                let voice = random.usize(..2);
                speech.extend(script(&mut random, voice));
                speech.extend(random.bool().then(|| json!({"sessionUpdate": "tool_call", "title": "Next"})));
            }
            let [mut first, mut second] = [2, 3].map(|lane| script(&mut random, lane));
            first.last_mut().unwrap()["status"] = "completed".into();
            second.extend(
                random
                    .bool()
                    .then(|| json!({"sessionUpdate": "tool_call_update", "toolCallId": "3", "status": "completed"})),
            );
            let usage = vec![json!({"sessionUpdate": "usage_update"}); 5];
            let (mut lanes, mut sent) = (vec![speech, first, second, usage], Vec::<Update>::new());
            while !lanes.is_empty() {
                let lane = random.usize(..lanes.len());
                sent.push(serde_json::from_value(lanes[lane].remove(0)).unwrap());
                lanes.retain(|lane| !lane.is_empty());
            }

            let mut streams = StreamMasks::default();
            let end = RunReport::TurnEnded { stop_reason: String::new(), stderr: String::new(), fork_point: None };
            let reports = sent.iter().cloned().map(RunReport::Update).chain([end]);
            let reported = reports.flat_map(|report| streams.pass(&mask, report)).map_while(|report| match report {
                RunReport::Update(update) => Some(update),
                _ => None,
            });
            assert_eq!(seen(reported), seen(sent.iter().cloned()).map(|it| it.replace(KEY, "[secret]")), "seed {seed}");
        }
    }
}
