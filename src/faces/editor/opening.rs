//! New, load and resume.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::output::Outputs;
use super::session::Thread;
use super::{Editor, named_error, text, updates};
use crate::base::text::word;
use crate::faces::http::composing::CommandList;
use crate::faces::http::editor::{EditorSession, ServerList};
use crate::faces::http::events::Transcript;
use crate::model::event::{Event, Fact, Seq, Status};
use crate::rpc::wire::{RequestError, without_nulls};
use crate::store::sessions::{Session, Usage};

pub fn servers(params: &Value) -> Result<ServerList, RequestError> {
    ServerList::deserialize(params).map_err(|_| RequestError::invalid_params("`mcpServers` must be a list."))
}

pub async fn begin(editor: Editor, request: Value, params: Value) {
    match start(&editor, &params).await {
        Ok((session, servers)) => {
            let mut thread = Thread::new(editor, session.id.clone());
            let mut opened = updates::choices(&session.options);
            opened["sessionId"] = session.id.into();
            (thread.options, thread.servers) = (session.options, servers);
            // Editors drop an update that comes before this, so all that the agent has said so far follows it.
            thread.editor.connection.respond(&request, Ok(opened)).await;
            thread.follow(0);
            thread.run().await;
        }
        Err(failure) => editor.connection.respond(&request, Err(failure)).await,
    }
}

/// Waits for the agent, since the response carries its modes.
async fn start(editor: &Editor, params: &Value) -> Result<(Session, ServerList), RequestError> {
    let new =
        EditorSession { agent: editor.agent.clone(), cwd: text(params, "cwd")?.into(), servers: servers(params)? };
    let Session { id, .. } = editor.daemon.post("/v1/stdio/sessions", &new).await?;
    let (path, mut events) = (format!("/v1/sessions/{id}"), editor.daemon.follow(&id, 0));
    let mut failure = RequestError::internal("The agent was stopped before it was ready. Try again.");
    loop {
        match events.next().await?.fact {
            Fact::RunStarted(_) => return Ok((editor.daemon.get(&path).await?, new.servers)),
            Fact::Notice(notice) => failure = named_error(&word(notice.code), notice.message),
            Fact::Status { status: Status::Failed | Status::Asleep } => break,
            _ => {}
        }
    }
    // The editor never learnt its id, and it holds nothing.
    let _ = editor.daemon.delete(&path).await;
    Err(failure)
}

impl Thread {
    pub(super) async fn open(
        &mut self,
        request: &Value,
        servers: ServerList,
        replays: bool,
    ) -> Result<(), RequestError> {
        self.servers = servers;
        // An empty list too, which takes back those that an earlier editor gave.
        self.post_servers().await?;
        let seq = if replays { self.replay().await? } else { self.transcript("limit=1").await?.seq };
        let Session { options, usage, .. } = self.editor.daemon.get(&self.path("")).await?;
        self.options = options;
        let commands: CommandList = self.editor.daemon.get(&self.path("/commands")).await?;
        self.editor.connection.respond(request, Ok(updates::choices(&self.options))).await;
        self.follow(seq);
        if !commands.commands.is_empty() {
            self.show(updates::commands(commands.commands)).await;
        }
        if let Some(Usage { used, size, cost }) = usage {
            let usage = json!({"sessionUpdate": "usage_update", "used": used, "size": size, "cost": cost});
            self.show(without_nulls(usage)).await;
        }
        // An editor that loads a session again has made a new view of it.
        self.withdraw(|_| true).await;
        self.offer_approvals().await;
        Ok(())
    }

    /// Gives the seq up to which the editor has now seen the log.
    async fn replay(&mut self) -> Result<Seq, RequestError> {
        let mut pages = vec![self.transcript("limit=1000").await?];
        while let Some(before) = pages.last().and_then(|page| page.before) {
            pages.push(self.transcript(&format!("limit=1000&before={before}")).await?);
        }
        self.outputs = Outputs::default();
        let (seq, mut calls) = (pages[0].seq, HashSet::new());
        let entries = pages.into_iter().rev().flat_map(|page| page.events);
        for event in entries.filter_map(|entry| serde_json::from_str::<Event>(entry.get()).ok()) {
            self.close_calls(&event.fact).await;
            // A notice is no history, so here it takes the form that stays.
            for mut update in updates::of(&event, false, &mut self.outputs) {
                if update["toolCallId"].is_string() && calls.insert(update["toolCallId"].to_string()) {
                    update["sessionUpdate"] = json!("tool_call");
                    updates::give_title(&mut update);
                }
                self.show(update).await;
            }
        }
        Ok(seq)
    }

    async fn transcript(&self, query: &str) -> anyhow::Result<Transcript> {
        self.editor.daemon.get(&self.path(&format!("/transcript?{query}"))).await
    }

    /// Again and again, as the daemon keeps them in memory only.
    pub(super) async fn hand_servers(&self) -> anyhow::Result<()> {
        if self.servers.mcp_servers.is_empty() {
            return Ok(());
        }
        self.post_servers().await
    }

    async fn post_servers(&self) -> anyhow::Result<()> {
        self.editor
            .daemon
            .post(&format!("/v1/stdio/sessions/{}/servers", crate::faces::client::segment(&self.id)), &self.servers)
            .await
    }
}
