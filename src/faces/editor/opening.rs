//! `session/new`, `session/load` and `session/resume`.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::output::CallOutputs;
use super::session::OpenSession;
use super::{Editor, named_error, text, updates};
use crate::base::text::word;
use crate::faces::client::segment;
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
        Ok((Session { id, options, .. }, servers)) => {
            let mut session = OpenSession::new(editor, id.clone());
            let mut opened = updates::choices(&options);
            opened["sessionId"] = id.into();
            (session.options, session.servers) = (options, servers);
            // Editors drop updates that precede this response, so the log is followed from its start only afterwards.
            session.editor.connection.respond(&request, Ok(opened)).await;
            session.follow(0);
            session.run().await;
        }
        Err(failure) => editor.connection.respond(&request, Err(failure)).await,
    }
}

/// Creates the session and waits until its agent is ready, since the response must list the agent's modes.
async fn start(editor: &Editor, params: &Value) -> Result<(Session, ServerList), RequestError> {
    let new =
        EditorSession { agent: editor.agent.clone(), cwd: text(params, "cwd")?.into(), servers: servers(params)? };
    let Session { id, .. } = editor.daemon.post("/v1/stdio/sessions", &new).await?;
    let (path, mut events) = (format!("/v1/sessions/{id}"), editor.daemon.follow(&id, 0));
    let mut failure = RequestError::internal("The agent was stopped before it was ready. Try again.");
    loop {
        match events.next().await?.fact {
            Fact::RunStarted(_) => return Ok((editor.daemon.get(&path).await?, new.servers)),
            Fact::Notice(notice) => failure = named_error(&word(notice.code), notice.message.into()),
            Fact::Status { status: Status::Failed | Status::Asleep } => break,
            _ => {}
        }
    }
    // The session is deleted, because it is empty and the editor never learnt its id.
    let _ = editor.daemon.delete(&path).await;
    Err(failure)
}

impl OpenSession {
    pub(super) async fn open(&mut self, id: &Value, servers: ServerList, replays: bool) -> Result<(), RequestError> {
        self.servers = servers;
        // An empty list is sent too, so that it removes the servers that an earlier editor gave.
        self.post_servers("").await?;
        let seq = if replays { self.replay().await? } else { self.transcript("limit=1").await?.seq };
        let Session { options, usage, .. } = self.editor.daemon.get(&self.path("")).await?;
        self.options = options;
        let commands: CommandList = self.editor.daemon.get(&self.path("/commands")).await?;
        self.editor.connection.respond(id, Ok(updates::choices(&self.options))).await;
        self.follow(seq);
        if !commands.commands.is_empty() {
            self.show(updates::commands(commands.commands)).await;
        }
        if let Some(Usage { used, size, cost }) = usage {
            let usage = json!({"sessionUpdate": "usage_update", "used": used, "size": size, "cost": cost});
            self.show(without_nulls(usage)).await;
        }
        // An editor that loads a session again shows it in a new view, so pending approvals are offered again.
        self.withdraw(|_| true).await;
        self.offer_approvals().await;
        Ok(())
    }

    /// Sends the session's history, and returns the `seq` up to which the editor has seen the log.
    async fn replay(&mut self) -> Result<Seq, RequestError> {
        let mut pages = vec![self.transcript("limit=1000").await?];
        while let Some(before) = pages.last().and_then(|page| page.before) {
            pages.push(self.transcript(&format!("limit=1000&before={before}")).await?);
        }
        self.outputs = CallOutputs::default();
        let (seq, mut calls) = (pages[0].seq, HashSet::new());
        let entries = pages.into_iter().rev().flat_map(|page| page.events);
        for event in entries.filter_map(|entry| serde_json::from_str::<Event>(entry.get()).ok()) {
            self.close_calls(&event.fact).await;
            // An editor doesn't keep ACP notices in its history, so a replay shows ours as tool calls.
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

    /// Sends the editor's MCP servers again. The daemon keeps them only in memory, and may have restarted.
    pub(super) async fn resend_servers(&self) -> anyhow::Result<()> {
        if self.servers.mcp_servers.is_empty() {
            return Ok(());
        }
        self.post_servers("?again=true").await
    }

    async fn post_servers(&self, query: &str) -> anyhow::Result<()> {
        self.editor
            .daemon
            .post(&format!("/v1/stdio/sessions/{}/servers{query}", segment(&self.id)), &self.servers)
            .await
    }
}
