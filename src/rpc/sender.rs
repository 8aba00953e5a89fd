//! The sending half of a JSON-RPC connection.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::wire::{self, RequestError};

/// How many messages may wait to be written.
const QUEUE_LENGTH: usize = 1024;

/// Queues messages for a task that writes them, so that a full pipe never stops the caller from reading.
///
/// While the queue is full, the async methods wait, so a slow reader delays only the task that sends to it. They ignore
/// a closed pipe, which the reading half notices as the end of its input.
#[derive(Clone)]
pub struct RpcSender {
    queue: mpsc::Sender<String>,
    last_id: Arc<AtomicU64>,
}

impl RpcSender {
    /// Also returns the writing task. It closes `output` once every clone is dropped and the queue is empty.
    pub(super) fn spawn(mut output: impl AsyncWrite + Send + Unpin + 'static) -> (Self, JoinHandle<io::Result<()>>) {
        let (queue, mut lines) = mpsc::channel::<String>(QUEUE_LENGTH);
        let writer = tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                output.write_all(line.as_bytes()).await?;
                output.flush().await?;
            }
            Ok(())
        });
        (Self { queue, last_id: Arc::default() }, writer)
    }

    /// Returns the id that the response will carry.
    pub async fn request(&self, method: &str, params: Value) -> Value {
        let id = self.next_id();
        let _ = self.queue.send(wire::encode(&wire::request(id, method, &params))).await;
        id.into()
    }

    pub async fn notify(&self, method: &str, params: Value) {
        let _ = self.queue.send(wire::encode(&wire::notification(method, &params))).await;
    }

    pub async fn respond(&self, id: &Value, outcome: Result<Value, RequestError>) {
        let _ = self.queue.send(wire::encode(&wire::response(id, outcome))).await;
    }

    /// Waits until half of the queue is free.
    pub async fn wait_for_room(&self) {
        let _ = self.queue.reserve_many(QUEUE_LENGTH / 2).await;
    }

    /// Queues an encoded message without waiting. Returns false if the queue is full or the pipe is closed.
    pub(super) fn try_send(&self, line: String) -> bool {
        self.queue.try_send(line).is_ok()
    }

    pub(super) fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }
}
