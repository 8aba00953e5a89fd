//! A run's end of its command and report channels. Reports are masked, merged and sent in batches.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::offsets::OutputOffsets;
use super::stream_masking::StreamMasks;
use super::{RunCommand, RunReport};
use crate::model::event::Notice;
use crate::process::Mask;

pub struct RunChannels {
    pub commands: mpsc::UnboundedReceiver<RunCommand>,
    /// Options chosen before the agent was ready.
    pub deferred: Vec<RunCommand>,
    pub mask: Arc<Mask>,
    streams: StreamMasks,
    offsets: OutputOffsets,
    reports: mpsc::Sender<Vec<RunReport>>,
    unsent: Vec<RunReport>,
}

impl RunChannels {
    pub fn new(commands: mpsc::UnboundedReceiver<RunCommand>, reports: mpsc::Sender<Vec<RunReport>>) -> Self {
        let (deferred, mask, streams, offsets, unsent) = Default::default();
        Self { commands, deferred, mask, streams, offsets, reports, unsent }
    }

    pub fn report(&mut self, mut report: RunReport) {
        match &mut report {
            RunReport::TurnFailed(Notice { message: quote, .. })
            | RunReport::WorkFailed(Notice { message: quote, .. })
            | RunReport::Notice(Notice { message: quote, .. })
            | RunReport::Exited { failure: Some(Notice { message: quote, .. }) } => *quote = self.mask.phrase(quote),
            RunReport::TurnEnded { stderr, .. } => *stderr = self.mask.text(stderr),
            _ => {}
        }
        self.streams.pass(&self.mask, report).for_each(|report| self.queue(report));
    }

    /// Whether the end of a streamed text is held back, because it could be the start of a secret.
    pub fn holds_text(&self) -> bool {
        self.streams.holds_text()
    }

    pub fn release_text(&mut self) {
        self.streams.release(&self.mask).into_iter().for_each(|report| self.queue(report));
    }

    fn queue(&mut self, mut report: RunReport) {
        if let RunReport::Update(update) = &mut report {
            self.offsets.mark(update);
        }
        if let (Some(RunReport::Update(last)), RunReport::Update(next)) = (self.unsent.last_mut(), &report)
            && last.absorb(next)
        {
            return;
        }
        if let RunReport::TurnEnded { .. }
        | RunReport::TurnFailed(_)
        | RunReport::WorkEnded
        | RunReport::Exited { .. } = report
        {
            self.unsent.push(RunReport::EndingAt(jiff::Timestamp::now()));
        }
        self.unsent.push(report);
    }

    /// Sends the queued reports as one batch. Cancel-safe.
    pub async fn flush(&mut self) {
        if !self.unsent.is_empty() {
            match self.reports.reserve().await {
                Ok(room) => room.send(std::mem::take(&mut self.unsent)),
                Err(_) => self.unsent.clear(),
            }
        }
    }
}
