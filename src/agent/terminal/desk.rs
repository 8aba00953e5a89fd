//! How an agent's module tells the session what its interface does. Each call is queued at once, and none blocks.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::{Console, Conversation, Screening};
use crate::base::phrase::Phrase;
use crate::model::event::{Obstacle, UsageLimit};

/// How long the agent waits for a checkpoint or a verdict. A daemon that hangs must not freeze the terminal for good.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Desk {
    pub console: Console,
    pub(super) signs: mpsc::UnboundedSender<Sign>,
}

pub(super) enum Sign {
    Opened { conversation: Conversation, history: Option<Vec<Value>> },
    Prompted { text: String, offer: Option<String>, note: oneshot::Sender<Option<String>> },
    Declined(Obstacle),
    Obstacle(Option<Obstacle>),
    Suspended(bool),
    Update(Value),
    Screen { call: Value, screening: oneshot::Sender<Screening> },
    Ask { id: String, call: Value, answer: oneshot::Sender<bool> },
    Question { id: String, params: Value, answer: oneshot::Sender<Value> },
    Answered { id: String, allowed: Option<bool> },
    OutOfQuota(UsageLimit),
    Ended(Result<String, Phrase>),
    Notice(Phrase),
    Settle(oneshot::Sender<()>),
}

impl Desk {
    /// The interface now shows this conversation. `history` is all of its past as ACP updates, or `None` if it is new.
    pub fn opened(&self, id: &str, cwd: Option<&str>, history: Option<Vec<Value>>) {
        self.tell(Sign::Opened { conversation: Conversation { id: id.into(), cwd: cwd.map(Into::into) }, history });
    }

    /// Ends once the opened conversation has its session, whose own agent has then been stopped.
    pub fn settled(&self) -> impl Future<Output = ()> + use<> {
        let (settle, settled) = oneshot::channel();
        self.tell(Sign::Settle(settle));
        patiently(settled)
    }

    /// A prompt was submitted. The agent must be held back until the future ends, and then be told the note in it.
    pub fn prompted(&self, text: &str, offer: Option<&str>) -> impl Future<Output = Option<String>> + use<> {
        let (note, noted) = oneshot::channel();
        self.tell(Sign::Prompted { text: text.into(), offer: offer.map(Into::into), note });
        patiently(noted)
    }

    /// The offer was not delivered. It is made again once there is no obstacle.
    pub fn declined(&self, obstacle: Obstacle) {
        self.tell(Sign::Declined(obstacle));
    }

    pub fn set_obstacle(&self, obstacle: Option<Obstacle>) {
        self.tell(Sign::Obstacle(obstacle));
    }

    /// Text or a new call outside a turn begins a turn of the agent's own, which [`Self::ended`] must end.
    pub fn update(&self, update: Value) {
        self.tell(Sign::Update(update));
    }

    /// Applies the user's rules to a call that is about to run.
    pub fn screen(&self, call: Value) -> impl Future<Output = Screening> + use<> {
        let (screening, screened) = oneshot::channel();
        self.tell(Sign::Screen { call, screening });
        patiently(screened)
    }

    /// The interface asks for permission. The future gives the answer from elsewhere, or `None` if there will be none.
    pub fn ask(&self, id: &str, call: Value) -> impl Future<Output = Option<bool>> + use<> {
        let (answer, answered) = oneshot::channel();
        self.tell(Sign::Ask { id: id.into(), call, answer });
        async { answered.await.ok() }
    }

    /// Like [`Self::ask`], with the parameters and the result of ACP's `elicitation/create`.
    pub fn question(&self, id: &str, params: Value) -> impl Future<Output = Option<Value>> + use<> {
        let (answer, answered) = oneshot::channel();
        self.tell(Sign::Question { id: id.into(), params, answer });
        async { answered.await.ok() }
    }

    /// The person at the desk has answered first. `None` means that the dialog closed with no answer.
    pub fn answered(&self, id: &str, allowed: Option<bool>) {
        self.tell(Sign::Answered { id: id.into(), allowed });
    }

    pub fn ended(&self, stop_reason: &str) {
        self.tell(Sign::Ended(Ok(stop_reason.into())));
    }

    /// The turn is about to fail, because a usage limit of the agent's plan has been reached.
    pub fn out_of_quota(&self, limit: UsageLimit) {
        self.tell(Sign::OutOfQuota(limit));
    }

    pub fn failed(&self, cause: Phrase) {
        self.tell(Sign::Ended(Err(cause)));
    }

    pub fn notice(&self, message: Phrase) {
        self.tell(Sign::Notice(message));
    }

    pub fn set_suspended(&self, is_suspended: bool) {
        self.tell(Sign::Suspended(is_suspended));
    }

    fn tell(&self, sign: Sign) {
        let _ = self.signs.send(sign);
    }
}

async fn patiently<T: Default>(answer: oneshot::Receiver<T>) -> T {
    timeout(PATIENCE, answer).await.ok().and_then(Result::ok).unwrap_or_default()
}
