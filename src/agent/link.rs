//! A run's side of its two channels.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::mask::Mask;
use super::{Command, Report};
use crate::event::Notice;

pub struct Link {
    pub commands: mpsc::UnboundedReceiver<Command>,
    /// Options chosen before the agent was ready.
    pub deferred: Vec<Command>,
    pub mask: Arc<Mask>,
    reports: mpsc::Sender<Vec<Report>>,
    unsent: Vec<Report>,
}

impl Link {
    pub fn new(commands: mpsc::UnboundedReceiver<Command>, reports: mpsc::Sender<Vec<Report>>) -> Self {
        Self { commands, deferred: Vec::new(), mask: Arc::default(), reports, unsent: Vec::new() }
    }

    pub fn report(&mut self, mut report: Report) {
        match &mut report {
            Report::TurnFailed(Notice { message: quote, .. })
            | Report::Notice(Notice { message: quote, .. })
            | Report::Exited { failure: Some(Notice { message: quote, .. }) }
            | Report::TurnEnded { stderr: quote, .. } => *quote = self.mask.text(quote),
            _ => {}
        }
        if let (Some(Report::Update(last)), Report::Update(next)) = (self.unsent.last_mut(), &report)
            && last.absorb(next)
        {
            return;
        }
        self.unsent.push(report);
    }

    /// Nothing is lost if the wait is given up.
    pub async fn flush(&mut self) {
        if !self.unsent.is_empty() {
            let room = self.reports.reserve().await;
            let reports = std::mem::take(&mut self.unsent);
            if let Ok(room) = room {
                room.send(reports);
            }
        }
    }

    /// Waits for `Stop`, while there is no agent to take other commands.
    pub async fn stopped(&mut self) {
        while let Some(command) = self.commands.recv().await.filter(|command| *command != Command::Stop) {
            self.deferred.push(command);
        }
    }
}
