//! One end of JSON-RPC over a pair of pipes, bounded in both directions.

use std::collections::VecDeque;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::lines::{LineReader, LineTooLong};
use super::wire::{self, Incoming};
use crate::base::limits::LINE_BYTES;
use crate::process::trace::{Source, Trace};

/// Messages that the other end has yet to read.
const UNREAD: usize = 1024;

pub struct Peer {
    input: LineReader<Box<dyn AsyncRead + Send + Unpin>>,
    received: VecDeque<Incoming>,
    output: Option<mpsc::Sender<String>>,
    writing: JoinHandle<std::io::Result<()>>,
    /// Since it was last set to zero.
    pub bytes_read: u64,
    last_id: u64,
    trace: Option<Trace>,
}

impl Peer {
    pub fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let (lines, mut unwritten) = mpsc::channel::<String>(UNREAD);
        // A task of its own, so that a full pipe never keeps us from reading.
        let writing = tokio::spawn(async move {
            while let Some(line) = unwritten.recv().await {
                output.write_all(line.as_bytes()).await?;
                output.flush().await?;
            }
            std::io::Result::Ok(())
        });
        Self {
            input: LineReader::new(Box::new(input), LINE_BYTES),
            received: VecDeque::new(),
            output: Some(lines),
            writing,
            bytes_read: 0,
            last_id: 0,
            trace: None,
        }
    }

    pub fn traced(self, trace: Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Waits until a good few more messages can be sent. For a sender that can outrun its reader.
    pub async fn room(&self) {
        if let Some(output) = &self.output {
            let _ = output.reserve_many(UNREAD / 2).await;
        }
    }

    /// The next of what [`Self::read`] found.
    pub fn take(&mut self) -> Option<Incoming> {
        self.received.pop_front()
    }

    /// Waits for more input; false at its end. Nothing is lost if the wait is given up.
    pub async fn read(&mut self) -> bool {
        let reading = self.input.read_batch(|line| match line {
            Ok(line) => {
                self.trace.iter().for_each(|trace| trace.record(Source::Stdout, &line));
                wire::decode(&line, &mut self.received);
            }
            Err(LineTooLong) => self.received.push_back(Incoming::TooLong),
        });
        let Some(length) = reading.await else { return false };
        self.bytes_read += length as u64;
        true
    }

    /// Gives the id that the response will carry.
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.last_id += 1;
        let message = wire::request(self.last_id, method, params);
        match params["mcpServers"].as_array().map(Vec::as_slice) {
            // Any other part of a server may be a secret.
            Some(servers @ [_, ..]) => {
                let mut shown = message.clone();
                shown["params"]["mcpServers"] = servers.iter().map(|server| server["name"].clone()).collect();
                self.send_off_record(&message, &shown);
            }
            _ => self.send(&message),
        }
        self.last_id.into()
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.send(&wire::notification(method, params));
    }

    pub fn reply(&mut self, id: &Value, result: &Value) {
        self.send(&wire::reply(id, result));
    }

    /// For what a person typed into a form, which the trace leaves out.
    pub fn reply_off_record(&mut self, id: &Value, result: &Value) {
        let shown = wire::without_nulls(json!({"action": result["action"], "outcome": result["outcome"]}));
        self.send_off_record(&wire::reply(id, result), &wire::reply(id, &shown));
    }

    pub fn refuse(&mut self, id: &Value, code: i64, message: &str) {
        self.send(&wire::refusal(id, code, message));
    }

    /// Closes our end once all that was sent is written.
    pub fn hang_up(&mut self) {
        self.output = None;
    }

    /// Hangs up, and waits until all is written.
    pub async fn finish(mut self) {
        self.hang_up();
        let _ = self.writing.await;
    }

    /// False once we hung up, or a message could not be sent because the other end doesn't read.
    pub fn is_heard(&self) -> bool {
        self.output.is_some()
    }

    /// For other tasks to write through, each line a whole message. They wait for room, where we would hang up.
    pub fn output(&self) -> Option<mpsc::Sender<String>> {
        self.output.clone()
    }

    fn send_off_record(&mut self, message: &Value, shown: &Value) {
        let trace = self.trace.take();
        self.send(message);
        self.trace = trace.inspect(|trace| trace.record(Source::Longleash, shown.to_string().as_bytes()));
    }

    fn send(&mut self, message: &Value) {
        let line = wire::encode(message);
        self.trace.iter().for_each(|trace| trace.record(Source::Longleash, line.as_bytes()));
        self.output.take_if(|output| output.try_send(line).is_err());
    }
}
