//! Approvals and questions, which are open in the interface and at the desk together until either answers.

use serde_json::{Value, json};

use super::calls;
use super::follower::Follower;
use crate::agent::questionnaire;
use crate::agent::terminal::Screening;
use crate::base::random;
use crate::base::text::visible;
use crate::model::update::ToolCall;
use crate::policy::CallView;

const DENIAL: &str = "The user did not allow this.";

pub struct Request {
    id: String,
    session: String,
    /// The folder of the OpenCode instance that has the request.
    folder: Value,
    call_id: Value,
    subject: Subject,
}

enum Subject {
    /// OpenCode asks leave for this call.
    Permission(Value),
    /// A rule of ours asks about a call that OpenCode may not ask about. Its plugin waits for our answer to `screening`.
    Confirmation {
        call: Value,
        screening: Value,
    },
    Questions(Vec<Value>),
}

impl Follower {
    /// Applies the user's rules to a call that is about to run, and answers the plugin's request `id`.
    pub(super) fn screen(&mut self, id: Value, params: Value) {
        let [call_id, tool] = ["callID", "tool"].map(|key| params[key].as_str().unwrap_or_default());
        let call = self.transcript.begin_call(call_id, tool, &params["input"], params.get("old"));
        self.after(self.desk.screen(call.clone()), move |this, screening| match screening {
            Screening::Deny(reason) => this.plugins.server.respond(&id, Ok(json!({"denial": reason}))),
            Screening::Ask if params["willAsk"] != true && this.transcript.call(&params["callID"]).is_some() => {
                let (request_id, fields) = (random::id(), call.as_object().cloned().unwrap_or_default());
                let summary = format!(
                    "{}: {}",
                    params["tool"].as_str().unwrap_or_default(),
                    CallView(&ToolCall(fields)).summary()
                );
                this.plugins.tui.notify("confirm", &json!({"id": request_id, "summary": visible(&summary)}));
                this.add_request(request_id, &params, &params["callID"], Subject::Confirmation { call, screening: id });
            }
            Screening::Ask | Screening::Pass => this.plugins.server.respond(&id, Ok(Value::Null)),
        });
    }

    pub(super) fn on_asked(&mut self, request: Value) {
        let (id, call_id) = (request["id"].as_str().unwrap_or_default(), &request["tool"]["callID"]);
        let known = self.transcript.call(call_id);
        let subject = match request["questions"].as_array() {
            Some(questions) => Subject::Questions(questions.clone()),
            None => Subject::Permission(calls::asked(&request, known)),
        };
        let is_about_the_call = |call: &Value| known.is_some_and(|(_, known)| known["kind"] == call["kind"]);
        if self.confirmed.contains(call_id) && matches!(&subject, Subject::Permission(call) if is_about_the_call(call))
        {
            let reply = json!({"requestID": id, "directory": request["directory"], "reply": "once"});
            return self.plugins.tui.notify("permission.reply", &reply);
        }
        self.add_request(id.into(), &request, call_id, subject);
    }

    fn add_request(&mut self, id: String, origin: &Value, call_id: &Value, subject: Subject) {
        let (session, folder) = (origin["sessionID"].as_str().unwrap_or_default().into(), origin["directory"].clone());
        self.requests.push(Request { id, session, folder, call_id: call_id.clone(), subject });
        self.raise(self.requests.len() - 1);
    }

    /// Tells the desk of the requests that were made while another conversation was shown.
    pub(super) fn raise_requests(&mut self) {
        (0..self.requests.len()).for_each(|index| self.raise(index));
    }

    /// The conversation is about to be left. Its requests stay open in OpenCode.
    pub(super) fn withdraw_requests(&self) {
        self.requests.iter().filter(|it| self.follows(&it.session)).for_each(|it| self.desk.answered(&it.id, None));
    }

    fn raise(&mut self, index: usize) {
        let request = &self.requests[index];
        let id = request.id.clone();
        match &request.subject {
            _ if !self.follows(&request.session) => {}
            Subject::Permission(call) | Subject::Confirmation { call, .. } => {
                self.after(self.desk.ask(&id, call.clone()), move |this, allowed| {
                    allowed.into_iter().for_each(|allowed| this.answer(&id, allowed.then_some(&Value::Null)));
                });
            }
            Subject::Questions(questions) => {
                let mut questions = questions.clone();
                questions
                    .iter_mut()
                    .filter(|it| it.is_object())
                    .for_each(|it| it["multiSelect"] = it["multiple"].take());
                let (message, schema) = questionnaire::form(&questions, "OpenCode");
                let params = json!({"toolCallId": request.call_id, "mode": "form", "message": message, "requestedSchema": schema});
                self.after(self.desk.question(&id, params), move |this, answer| {
                    answer.iter().for_each(|it| this.answer(&id, (it["action"] == "accept").then_some(&it["content"])));
                });
            }
        }
    }

    /// Closes a request's dialog with a refusal, or with consent and the values of a question's form.
    fn answer(&mut self, id: &str, consent: Option<&Value>) {
        let Some(request) = self.requests.extract_if(.., |it| it.id == id).next() else { return };
        let mut params = json!({"requestID": id, "directory": request.folder});
        let method = match (&request.subject, consent) {
            (Subject::Confirmation { screening, .. }, _) => {
                self.resume_call(screening, &request.call_id, consent.is_some());
                "withdraw"
            }
            (Subject::Permission(_), Some(_)) => {
                params["reply"] = "once".into();
                "permission.reply"
            }
            (Subject::Permission(_), None) => {
                // OpenCode then refuses the session's other requests too, which is not an answer from the terminal.
                let is_doomed =
                    |it: &mut Request| it.session == request.session && matches!(it.subject, Subject::Permission(_));
                self.requests.extract_if(.., is_doomed).for_each(|it| self.desk.answered(&it.id, None));
                params["reply"] = "reject".into();
                "permission.reply"
            }
            (Subject::Questions(questions), Some(form)) => {
                params["answers"] = (1..=questions.len()).map(|number| answers_to(form, number)).collect();
                "question.reply"
            }
            (Subject::Questions(_), None) => "question.reject",
        };
        self.plugins.tui.notify(method, &params);
    }

    /// The interface has closed a request's dialog. If that was our doing, the request is already gone.
    pub(super) fn on_answered(&mut self, id: &Value, is_allowed: bool) {
        let Some(request) = self.requests.extract_if(.., |it| *id == it.id).next() else { return };
        if self.follows(&request.session) {
            self.desk.answered(&request.id, Some(is_allowed));
        }
        if let Subject::Confirmation { screening, .. } = &request.subject {
            self.resume_call(screening, &request.call_id, is_allowed);
        }
    }

    fn resume_call(&mut self, screening: &Value, call_id: &Value, is_allowed: bool) {
        self.confirmed.extend(is_allowed.then(|| call_id.clone()));
        self.plugins.server.respond(screening, Ok(json!({"denial": (!is_allowed).then_some(DENIAL)})));
    }

    /// OpenCode leaves the dialog of an aborted call on the screen, so it is closed here.
    pub(super) fn on_call_ended(&mut self, call_id: &Value) {
        self.confirmed.retain(|it| it != call_id);
        while let Some(id) = self.requests.iter().find(|it| it.call_id == *call_id).map(|it| it.id.clone()) {
            self.desk.answered(&id, None);
            self.answer(&id, None);
        }
    }
}

/// What was picked and typed in a [`questionnaire::form`] for one of its questions.
fn answers_to(form: &Value, number: usize) -> Value {
    let [picked, typed] = ["pick", "other"].map(|field| &form[format!("{field}{number}")]);
    let said = picked.as_array().into_iter().flatten().chain([picked, typed]).filter_map(Value::as_str);
    said.filter(|text| !text.trim().is_empty()).collect()
}
