//! One end of JSON-RPC over a pair of pipes, bounded in both directions.

use std::collections::VecDeque;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinHandle;

use super::lines::{LineReader, LineTooLong};
use super::sender::RpcSender;
use super::wire::{self, Incoming, RequestError};
use crate::base::limits::LINE_BYTES;
use crate::process::{Source, Trace};

/// Sending through a peer never waits. If the other end stops reading and the queue fills, the peer hangs up.
pub struct Peer {
    input: LineReader<Box<dyn AsyncRead + Send + Unpin>>,
    received: VecDeque<Incoming>,
    /// `None` after hanging up.
    sender: Option<RpcSender>,
    writer: JoinHandle<std::io::Result<()>>,
    /// The bytes read since the owner last reset this count.
    pub bytes_read: u64,
    trace: Option<Trace>,
}

impl Peer {
    pub fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let input = LineReader::new(Box::new(input) as _, LINE_BYTES);
        let (sender, writer) = RpcSender::spawn(output);
        Self { input, received: VecDeque::new(), sender: Some(sender), writer, bytes_read: 0, trace: None }
    }

    pub fn traced(self, trace: Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Takes the next message that [`Self::read`] has decoded.
    pub fn take(&mut self) -> Option<Incoming> {
        self.received.pop_front()
    }

    /// Reads once, and decodes every line that the read completes. Returns false at the end of the input. Cancel-safe.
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

    /// Returns the id that the response will carry.
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.request_redacted(method, params, None)
    }

    /// Sends a request. The trace shows `redacted`, if given, in place of `params`.
    pub fn request_redacted(&mut self, method: &str, params: &Value, redacted: Option<Value>) -> Value {
        // After hanging up nothing is sent, and no real request has the id 0.
        let id = self.sender.as_ref().map_or(0, RpcSender::next_id);
        self.send(&wire::request(id, method, params), redacted.map(|params| wire::request(id, method, &params)));
        id.into()
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.send(&wire::notification(method, params), None);
    }

    pub fn respond(&mut self, id: &Value, outcome: Result<Value, RequestError>) {
        self.send(&wire::response(id, outcome), None);
    }

    /// Sends a successful response. The trace shows `redacted` in place of `result`.
    pub fn respond_redacted(&mut self, id: &Value, result: &Value, redacted: &Value) {
        self.send(&wire::reply(id, result), Some(wire::reply(id, redacted)));
    }

    /// The sending half, for callers that should wait for a slow reader. `None` after hanging up.
    pub fn sender(&self) -> Option<&RpcSender> {
        self.sender.as_ref()
    }

    /// Closes the output once the queued messages are written.
    pub fn hang_up(&mut self) {
        self.sender = None;
    }

    /// Hangs up, and waits until the queued messages are written.
    pub async fn finish(mut self) {
        self.hang_up();
        let _ = self.writer.await;
    }

    fn send(&mut self, message: &Value, redacted: Option<Value>) {
        let line = wire::encode(message);
        if let Some(trace) = &self.trace {
            let redacted = redacted.map(|message| message.to_string());
            trace.record(Source::Longleash, redacted.as_ref().unwrap_or(&line).as_bytes());
        }
        self.sender.take_if(|sender| !sender.try_send(line));
    }
}
