//! Taking up work that stopped early: at a failure, a lost turn or a usage limit.

use super::machine::setup_failed;
use super::{QueueEdit, Request, Sessions, no_such_session};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::clip;
use crate::model::event::{Fact, JobState, Prompt, Seq, text_block};
use crate::store::markdown::briefing;
use crate::store::sessions::{self, LastRequest, OpenResume};

/// What the agent is told if the client has no wording of its own.
pub const RESUME_TEXT: &str = "Go on from where you stopped.";
/// How much of the unfinished request is repeated to the agent.
const REMINDER_CHARS: usize = 8000;

impl Sessions {
    /// Sends `wording` as a prompt that resumes the session, unless there is one already. Returns that prompt's id, or
    /// `None` if there was no work to take up, so that only the agent was started.
    pub async fn resume(&self, session: String, wording: Prompt) -> Result<Option<String>, Refusal> {
        let all = self.clone();
        let resuming = self.mailboxes.run_to_end(async move {
            // Two taps at once must not both find that there is no resume yet.
            let _only = all.resuming.lock().await;
            all.resume_alone(&session, wording).await
        });
        resuming.await
    }

    async fn resume_alone(&self, session: &str, wording: Prompt) -> Result<Option<String>, Refusal> {
        if self.store.read_inline(|db| sessions::has_prompt(db, session, &wording.prompt_id))? {
            return Ok(Some(wording.prompt_id));
        }
        let id = session.to_owned();
        let reading = self.store.read(move |db| {
            Ok((sessions::get(db, &id)?, sessions::open_resume(db, &id)?, sessions::last_request(db, &id)?))
        });
        let (state, open, last) = reading.await?;
        let state = state.ok_or_else(|| no_such_session(session))?;
        if state.setup.is_some_and(|setup| setup.state != JobState::Running) {
            return Err(setup_failed());
        }
        match open {
            Some(OpenResume::Running { id }) => return Ok(Some(id)),
            Some(OpenResume::Waiting { prompt, is_held: false }) if prompt.not_before == wording.not_before => {
                return Ok(Some(prompt.prompt_id));
            }
            // A resume that is held, or waits for another time, gives way to this one, unless it has just started.
            Some(OpenResume::Waiting { prompt, .. }) => {
                let removal = Request::EditQueue(QueueEdit::Remove { id: prompt.prompt_id.clone() });
                match self.request(session, removal).await {
                    Err(refusal) if refusal.code == Code::Conflict => return Ok(Some(prompt.prompt_id)),
                    outcome => outcome?,
                }
            }
            None if state.attention.is_some() => {}
            None => {
                return Err(Code::Conflict.because(phrase!(
                    nothing_to_resume,
                    "This session has no work to resume. Send it a prompt instead."
                )));
            }
        }
        let Some(last) = last else {
            self.dismiss(session, wording.by).await?;
            return self.request(session, Request::Start).await.map(|()| None);
        };
        let prompt = self.resuming_prompt(session, wording, last).await?;
        let id = prompt.prompt_id.clone();
        self.prompt_once(session, prompt).await.map(|()| Some(id))
    }

    async fn resuming_prompt(&self, session: &str, wording: Prompt, last: LastRequest) -> Result<Prompt, Refusal> {
        let LastRequest { prompt, joined, was_received, is_resumable } = last;
        // The work goes on under the same limits, such as those of plan mode.
        let resume = Prompt { resumes: true, permission_mode: prompt.permission_mode, ..wording };
        if !was_received {
            let Prompt { text, content, attachments, context, .. } = prompt;
            return Ok(Prompt { text, content, attachments, context, ..resume });
        }
        let id = session.to_owned();
        let transcript = match is_resumable {
            true => None,
            false => Some(self.store.read(move |db| briefing(db, &id, Seq::MAX)).await?),
        };
        let request = [prompt.text.to_string()].into_iter().chain(joined).collect::<Vec<_>>().join("\n\n");
        let content = [text_block(&reminder(&request, transcript)), text_block(&resume.text)];
        Ok(Prompt { content: Some(content.into()), ..resume })
    }

    /// Clears a session's attention, and leaves its work as it is.
    pub async fn dismiss(&self, session: &str, by: String) -> Result<(), Refusal> {
        let id = session.to_owned();
        let state = self.store.read(move |db| sessions::get(db, &id)).await?.ok_or_else(|| no_such_session(session))?;
        match state.attention {
            Some(_) => self.request(session, Request::Label(vec![Fact::AttentionDismissed { by }])).await,
            None => Ok(()),
        }
    }
}

/// Even an agent that can resume a conversation may fail to, which is known only after the prompt is accepted.
fn reminder(request: &str, transcript: Option<String>) -> String {
    let transcript = transcript.map(|it| format!("<transcript>\n{it}</transcript>\n\n")).unwrap_or_default();
    format!(
        "[Your work was cut short. In case you no longer have the conversation, the request that you were working on \
         follows. Part of it may be done, so check before you repeat a step.]\n\n{transcript}<request>\n{}\n</request>\n\n",
        clip(request, REMINDER_CHARS)
    )
}
