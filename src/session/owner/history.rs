//! Storing the turns of an agent's history that the session lacks.

use super::Owner;
use crate::agent::RunReport;
use crate::agent::host::NumberedReport;
use crate::base::phrase::phrase;
use crate::model::event::{Fact, NoticeCode, Seq};
use crate::session::history;
use crate::session::machine::Input;
use crate::store::markdown;

pub fn is_history(report: &NumberedReport) -> bool {
    matches!(report.report, RunReport::History(_))
}

impl Owner {
    /// Handles the next report if it is a history, and returns whether it was. It has a commit of its own, because it
    /// is compared with the log, and the next prompt may need a briefing from the log.
    pub(super) async fn take_history(&mut self) -> bool {
        let Some(NumberedReport { number, heard, report: RunReport::History(updates), .. }) =
            self.reports.pop_front_if(|report| is_history(report))
        else {
            return false;
        };
        let (store, id) = (self.services.store.clone(), self.id.clone());
        let facts = store.read(move |db| history::lacking(db, &id, updates)).await.unwrap_or_else(|error| {
            let message = phrase!(
                history_not_brought_in,
                "The turns that were made elsewhere could not be brought in: {error}",
                error
            );
            vec![Fact::Notice(NoticeCode::AgentNotice.saying(message))]
        });
        self.exchange.note_report(number, heard);
        self.handle(Some(Input::Recalled(facts))).await;
        let id = self.id.clone();
        if let Some(briefing) = self.machine.briefing_mut()
            && let Ok(transcript) = store.read(move |db| markdown::briefing(db, &id, Seq::MAX)).await
        {
            briefing.transcript = transcript;
        }
        true
    }
}
