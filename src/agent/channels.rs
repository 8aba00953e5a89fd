//! A run's end of its command and report channels. Reports are masked, merged and sent in batches.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::offsets::OutputOffsets;
use super::streams::StreamMasks;
use super::{Command, Report};
use crate::model::event::Notice;
use crate::process::Mask;

pub struct RunChannels {
    pub commands: mpsc::UnboundedReceiver<Command>,
    /// Options chosen before the agent was ready.
    pub deferred: Vec<Command>,
    pub mask: Arc<Mask>,
    streams: StreamMasks,
    offsets: OutputOffsets,
    reports: mpsc::Sender<Vec<Report>>,
    unsent: Vec<Report>,
}

impl RunChannels {
    pub fn new(commands: mpsc::UnboundedReceiver<Command>, reports: mpsc::Sender<Vec<Report>>) -> Self {
        let (deferred, mask, streams, offsets, unsent) = Default::default();
        Self { commands, deferred, mask, streams, offsets, reports, unsent }
    }

    pub fn report(&mut self, mut report: Report) {
        match &mut report {
            Report::TurnFailed(Notice { message: quote, .. })
            | Report::Notice(Notice { message: quote, .. })
            | Report::Exited { failure: Some(Notice { message: quote, .. }) }
            | Report::TurnEnded { stderr: quote, .. } => *quote = self.mask.text(quote),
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

    fn queue(&mut self, mut report: Report) {
        if let Report::Update(update) = &mut report {
            self.offsets.mark(update);
        }
        if let (Some(Report::Update(last)), Report::Update(next)) = (self.unsent.last_mut(), &report)
            && last.absorb(next)
        {
            return;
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

    /// Waits for `Stop` while the agent has not been started. Other commands are deferred.
    pub async fn stopped(&mut self) {
        while let Some(command) = self.commands.recv().await.filter(|command| *command != Command::Stop) {
            self.deferred.push(command);
        }
    }
}
