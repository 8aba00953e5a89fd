//! A server's tools, and whether each is still as the user accepted it.

use std::sync::Arc;

use rmcp::model::Tool;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::cache::DEFAULT_TTL;
use super::connection::Profile;
use super::error::Setback;
use super::upstream::Upstream;
use crate::base::refusal::Fault;
use crate::model::verdict::ToolChange;
use crate::policy::tools::Traits;
use crate::store::{self, Outlast, Store, tools};

const MOST_PAGES: usize = 100;

pub struct Tools {
    pub all: Vec<Listed>,
    /// The names of those that can't be read, which are neither shown nor called.
    pub malformed: Vec<String>,
    pub expires: Instant,
    made: Instant,
    /// What it was made from, and the version of its link's cache then.
    pages: Vec<Arc<Value>>,
    version: u64,
}

pub struct Listed {
    /// The fields that the gate reads, and that the user accepts.
    pub tool: Tool,
    /// The whole tool, as the server sent it.
    pub as_sent: Value,
    /// It had changed when it was listed. The user may have accepted it since.
    is_flagged: bool,
}

impl Listed {
    pub fn judged_by(&self, store: Option<&Store>, server: &str) -> store::Result<(Traits, Option<ToolChange>)> {
        let change = match store.filter(|_| self.is_flagged) {
            Some(store) => store.glance(|db| tools::change(db, server, &self.tool.name, &definition(&self.tool)))?,
            None => None,
        };
        let is_destructive = self.tool.annotations.as_ref().is_some_and(|hints| hints.destructive_hint == Some(true));
        Ok((Traits { is_destructive, has_changed: change.is_some() }, change))
    }

    /// What a client is shown. Until the user accepts a change, that is the version that they last accepted.
    pub(super) fn shown(&self, change: Option<&ToolChange>) -> Option<Value> {
        change.map_or_else(|| Some(self.as_sent.clone()), |change| defined_by(&self.tool.name, &change.before))
    }
}

impl Tools {
    pub fn get(&self, name: &str) -> Option<&Listed> {
        self.all.iter().find(|listed| listed.tool.name == name)
    }
}

impl Upstream {
    /// All pages as one, no older than the server allows.
    pub async fn tools(self: &Arc<Self>, profile: &Profile) -> Result<Arc<Tools>, Setback> {
        let version = self.any(profile).await?.board.private.version();
        let mut pages = vec![self.page(profile, ("tools/list", None)).await?];
        while let Some(cursor) =
            pages.last().and_then(|page| page.result["nextCursor"].as_str()).filter(|it| !it.is_empty())
        {
            if pages.len() == MOST_PAGES {
                return Err(wrong_list(format!("it has more than {MOST_PAGES} pages")));
            }
            pages.push(self.page(profile, ("tools/list", Some(cursor.into()))).await?);
        }
        let expires = pages.iter().map(|page| page.expires).min().unwrap_or_else(Instant::now);
        let (link, pages) = (self.any(profile).await?, Vec::from_iter(pages.into_iter().map(|page| page.result)));
        if let Some(last) =
            link.tools.lock().clone().filter(|it| (it.expires, it.version) == (expires, version) && it.pages == pages)
        {
            return Ok(last);
        }
        let (mut found, mut malformed) = (Vec::new(), Vec::new());
        for page in &pages {
            for listed in page["tools"].as_array().ok_or_else(|| wrong_list("it has no `tools`"))? {
                match judged_fields(listed) {
                    Ok(tool) => found.push((tool, listed.clone())),
                    Err(_) => malformed.push(listed["name"].as_str().unwrap_or_default().to_owned()),
                }
            }
        }
        let all = review(self.server.means.store.as_ref(), &self.server.name, found).await;
        let all = all.map_err(|error| Fault::new(error.to_string(), "Try again."))?;
        let tools = Arc::new(Tools { all, malformed, expires, made: Instant::now(), pages, version });
        *link.tools.lock() = Some(tools.clone());
        Ok(tools)
    }

    /// To judge a call by. Many servers allow no caching at all, and a call shouldn't cost a list.
    pub(super) async fn tools_with(self: &Arc<Self>, profile: &Profile, name: &str) -> Result<Arc<Tools>, Setback> {
        let link = self.awake(profile).await?;
        let last = link.tools.lock().clone();
        let is_recent = |last: &Arc<Tools>| {
            last.version == link.board.private.version() && Instant::now() < last.expires.max(last.made + DEFAULT_TTL)
        };
        match last.filter(|last| is_recent(last) && last.get(name).is_some()) {
            Some(last) => Ok(last),
            None => self.tools(profile).await,
        }
    }
}

/// A tool is malformed only if one of these fields is. The gateway merely carries the others, such as `icons`.
fn judged_fields(listed: &Value) -> serde_json::Result<Tool> {
    let names = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];
    let fields = Value::from_iter(names.into_iter().filter_map(|name| Some((name, listed.get(name)?.clone()))));
    serde_json::from_str(&fields.to_string())
}

fn wrong_list(cause: impl std::fmt::Display) -> Setback {
    Fault::new(format!("its list of tools can't be read: {cause}"), "Tell its maker.").into()
}

async fn review(store: Option<&Store>, server: &str, mut found: Vec<(Tool, Value)>) -> store::Result<Vec<Listed>> {
    // Of two with one name, a client might show its model the one that was not judged.
    let mut names = std::collections::HashSet::new();
    found.retain(|(tool, _)| names.insert(tool.name.clone()));
    if let Some(store) = store {
        let seen = Vec::from_iter(found.iter().map(|(tool, _)| (tool.name.clone(), definition(tool))));
        let server = server.to_owned();
        let see = move |batch: &mut _| {
            seen.iter().try_for_each(|(name, definition)| tools::see(batch, &server, name, definition))
        };
        store.write(Outlast::Kill, see).await?;
    }
    let flag = |(tool, as_sent): (Tool, Value)| {
        let listed = Listed { tool, as_sent, is_flagged: true };
        Ok(Listed { is_flagged: listed.judged_by(store, server)?.0.has_changed, ..listed })
    };
    found.into_iter().map(flag).collect()
}

/// All of a tool that steers a model or the gate, as text that makes a readable difference.
fn definition(tool: &Tool) -> String {
    let mut rest = json!({
        "title": tool.title, "inputSchema": tool.input_schema, "outputSchema": tool.output_schema, "annotations": tool.annotations,
    });
    rest.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    rest.sort_all_objects();
    format!("{}\n\n{rest:#}\n", tool.description.as_deref().unwrap_or_default())
}

/// The tool that a stored definition stands for. The JSON at its end has no blank line, though a description may.
fn defined_by(name: &str, definition: &str) -> Option<Value> {
    let (description, rest) = definition.rsplit_once("\n\n")?;
    let mut tool: Value = serde_json::from_str(rest).ok()?;
    tool["name"] = name.into();
    if !description.is_empty() {
        tool["description"] = description.into();
    }
    Some(tool)
}
