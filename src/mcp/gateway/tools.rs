//! A server's tools, and whether each is still as the user accepted it.

use std::collections::HashSet;

use rmcp::model::Tool;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::cache::{DEFAULT_TTL, ListPage};
use super::error::UpstreamError;
use super::server::ServerState;
use crate::base::phrase::{ToPhrase, phrase};
use crate::base::refusal::Fault;
use crate::model::verdict::ToolChange;
use crate::policy::tools::ToolTraits;
use crate::store::{self, MustSurvive, Store, tools};

/// What the gate knows of a tool: its traits, and any change since the user accepted it.
pub type ToolStatus = (ToolTraits, Option<ToolChange>);

pub struct ToolList {
    pub all: Vec<ListedTool>,
    /// The names of the tools that can't be parsed. They are neither shown nor called.
    pub malformed: Vec<String>,
    pub expires: Instant,
    built: Instant,
    pages: Vec<ListPage>,
    /// The version of the connection's list cache before the pages were fetched.
    cache_version: u64,
}

pub struct ListedTool {
    /// The fields that the gate reads, and that the user accepts.
    pub tool: Tool,
    /// The whole tool, as the server sent it.
    pub as_sent: Value,
    /// Whether the tool differed from its accepted version when it was listed. The user may have accepted it since.
    was_changed: bool,
}

impl ListedTool {
    pub fn status(&self, store: Option<&Store>, server: &str) -> store::Result<ToolStatus> {
        let change = match store.filter(|_| self.was_changed) {
            Some(store) => {
                store.read_inline(|db| tools::change(db, server, &self.tool.name, &definition(&self.tool)))?
            }
            None => None,
        };
        let is_destructive = self.tool.annotations.as_ref().is_some_and(|hints| hints.destructive_hint == Some(true));
        Ok((ToolTraits { is_destructive, has_changed: change.is_some() }, change))
    }

    /// The tool as clients are shown it. Until the user accepts a change, that is the version that they last accepted.
    pub(super) fn as_accepted(&self, change: Option<&ToolChange>) -> Option<Value> {
        change.map_or_else(|| Some(self.as_sent.clone()), |change| parse_definition(&self.tool.name, &change.before))
    }
}

impl ToolList {
    /// Parses the pages of `tools/list`, and records each tool's definition in the store.
    pub(super) async fn build(
        server: &ServerState,
        pages: Vec<ListPage>,
        cache_version: u64,
    ) -> Result<Self, UpstreamError> {
        let (mut all, mut malformed, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for page in &pages {
            for sent in page.result["tools"]
                .as_array()
                .ok_or_else(|| unreadable_list(phrase!(list_has_no_tools, "it has no `tools`")))?
            {
                match judged_fields(sent) {
                    // Of two tools with one name, a client might show its model the one that was not judged.
                    Ok(tool) if !names.insert(tool.name.clone()) => {}
                    Ok(tool) => all.push(ListedTool { tool, as_sent: sent.clone(), was_changed: false }),
                    Err(_) => malformed.push(sent["name"].as_str().unwrap_or_default().to_owned()),
                }
            }
        }
        if let Some(store) = &server.connector.store {
            let recorded = record_and_flag_changes(store, &server.name, &mut all).await;
            recorded.map_err(|error| Fault::new(error.to_phrase(), phrase!(try_again, "Try again.")))?;
        }
        let expires = pages.iter().map(|page| page.expires).min().unwrap_or_else(Instant::now);
        Ok(Self { all, malformed, expires, built: Instant::now(), pages, cache_version })
    }

    pub fn get(&self, name: &str) -> Option<&ListedTool> {
        self.all.iter().find(|listed| listed.tool.name == name)
    }

    pub(super) fn is_built_from(&self, pages: &[ListPage], cache_version: u64) -> bool {
        self.cache_version == cache_version && self.pages == pages
    }

    /// Whether no change was announced since, and the list is within its own lifetime or the default one.
    pub(super) fn is_recent(&self, cache_version: u64) -> bool {
        self.cache_version == cache_version && Instant::now() < self.expires.max(self.built + DEFAULT_TTL)
    }
}

/// A tool is malformed only if one of these fields is. The others, such as `icons`, are passed on unread.
fn judged_fields(sent: &Value) -> serde_json::Result<Tool> {
    let names = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];
    let fields = Value::from_iter(names.into_iter().filter_map(|name| Some((name, sent.get(name)?.clone()))));
    serde_json::from_str(&fields.to_string())
}

pub fn unreadable_list(cause: impl ToPhrase) -> UpstreamError {
    Fault::new(
        phrase!(tool_list_unreadable, "its list of tools can't be read: {cause}", cause),
        phrase!(tell_its_maker, "Tell its maker."),
    )
    .into()
}

async fn record_and_flag_changes(store: &Store, server: &str, all: &mut [ListedTool]) -> store::Result<()> {
    let seen = Vec::from_iter(all.iter().map(|listed| (listed.tool.name.clone(), definition(&listed.tool))));
    let owner = server.to_owned();
    let record = move |batch: &mut _| {
        seen.iter().try_for_each(|(name, text)| tools::record_definition(batch, &owner, name, text))
    };
    store.write(MustSurvive::Kill, record).await?;
    for ListedTool { tool, was_changed, .. } in all {
        *was_changed = store.read_inline(|db| tools::change(db, server, &tool.name, &definition(tool)))?.is_some();
    }
    Ok(())
}

/// Everything about a tool that influences a model or the gate, as text that gives a readable diff.
fn definition(tool: &Tool) -> String {
    let mut rest = json!({
        "title": tool.title,
        "inputSchema": tool.input_schema,
        "outputSchema": tool.output_schema,
        "annotations": tool.annotations,
    });
    rest.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    rest.sort_all_objects();
    format!("{}\n\n{rest:#}\n", tool.description.as_deref().unwrap_or_default())
}

/// The reverse of [`definition`]. It splits at the last blank line, as a description may hold one and the JSON can't.
fn parse_definition(name: &str, definition: &str) -> Option<Value> {
    let (description, rest) = definition.rsplit_once("\n\n")?;
    let mut tool: Value = serde_json::from_str(rest).ok()?;
    tool["name"] = name.into();
    if !description.is_empty() {
        tool["description"] = description.into();
    }
    Some(tool)
}
