//! The name by which a rule's `tool` knows a call: `SERVER/TOOL` for an MCP tool, or `web_search`.

use std::fmt;

use globset::GlobBuilder;

use super::{CallView, is_among};
use crate::config::{Action, Kind, Rule};

/// OpenCode gives these requests of its own a title that looks like that of an MCP tool.
const NOT_MCP: &str = "doom_loop external_directory plan_enter plan_exit";

#[derive(Clone, Debug, PartialEq)]
pub struct ToolName {
    name: String,
    spelling: Spelling,
}

/// How much of the real name an agent's request keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Spelling {
    Exact,
    /// Each unusual character has become `_`.
    Underscored,
    /// So has the `/`, so it isn't known where the server's name ends.
    Joined,
    /// Like `Joined`, but the model may have chosen the name.
    Doubtful,
}

impl ToolName {
    pub fn of_server(server: &str, tool: &str) -> Self {
        Self { name: format!("{server}/{tool}"), spelling: Spelling::Exact }
    }

    /// `None` for an agent's built-in tools, which rules know by their kind.
    pub fn of_call(call: &CallView) -> Option<Self> {
        let web_search =
            || is_web_search(call).then(|| Self { name: Rule::WEB_SEARCH.into(), spelling: Spelling::Exact });
        Self::of_mcp_call(call).or_else(web_search)
    }

    fn of_mcp_call(call: &CallView) -> Option<Self> {
        if call.kind() != Kind::Other {
            return None;
        }
        let gemini = &call.0.field("_meta")["gemini-cli"]["mcp"];
        if let Some((server, tool)) =
            call.mcp_tool().or(gemini["server_name"].as_str().zip(gemini["tool_name"].as_str()))
        {
            return Some(Self::of_server(server, tool));
        }
        let split = |name: &str, at: &str, spelling| {
            name.split_once(at).map(|(server, tool)| Self { spelling, ..Self::of_server(server, tool) })
        };
        if let Some(name) = call.goose_tool() {
            return split(name, "__", Spelling::Underscored);
        }
        if let Some(name) = call.claude_tool() {
            return split(name.strip_prefix("mcp__")?, "__", Spelling::Underscored);
        }
        let title = call.0.title().filter(|title| *title == underscored(title) && !is_among(title, NOT_MCP))?;
        // OpenCode makes the title of some requests from their input.
        let mut input = call.0.field("rawInput").as_object().into_iter().flatten();
        match title.strip_prefix("mcp__") {
            _ if title == Rule::WEB_SEARCH => None,
            _ if input.any(|(_, value)| value == title) => split(title, "_", Spelling::Doubtful),
            Some(name) => split(name, "__", Spelling::Underscored),
            None => split(title, "_", Spelling::Joined),
        }
    }

    /// An allow rule must be certain to mean this tool. A deny or ask rule holds if it might.
    pub fn is_matched_by(&self, rule: &Rule) -> bool {
        let (Some(pattern), allows) = (&rule.tool, rule.action == Action::Allow) else { return false };
        let spelled = |text: &str| match (self.spelling, text.split_once('/')) {
            (Spelling::Exact, _) => text.to_owned(),
            (Spelling::Underscored, Some((server, tool))) => format!("{}/{}", underscored(server), underscored(tool)),
            _ => underscored(text),
        };
        let is_certain = match self.spelling {
            Spelling::Exact | Spelling::Underscored => true,
            Spelling::Joined => !pattern.contains('*'),
            Spelling::Doubtful => false,
        };
        let glob = Vec::from_iter(pattern.split('*').map(|piece| globset::escape(&spelled(piece)))).join("*");
        let glob = GlobBuilder::new(&glob).case_insensitive(!allows).backslash_escape(false).build();
        (is_certain || !allows) && glob.is_ok_and(|glob| glob.compile_matcher().is_match(spelled(&self.name)))
    }

    /// The rule that allows this tool and no other.
    pub fn rule(&self) -> Option<Rule> {
        let rule = Rule { kind: None, tool: Some(self.name.clone()), ..Rule::allowing(Kind::Other) };
        Some(rule).filter(|rule| !self.name.contains('*') && rule.check().is_ok() && self.is_matched_by(rule))
    }

    /// The tool's own name, if it is certain to be a tool of `server`.
    pub fn within(&self, server: &str) -> Option<&str> {
        self.name.strip_prefix(server)?.strip_prefix('/').filter(|_| self.spelling != Spelling::Doubtful)
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

pub fn underscored(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// A search goes to the agent's own provider, unlike a fetch, which may go to any host.
fn is_web_search(call: &CallView) -> bool {
    let (input, title) = (call.0.field("rawInput"), call.0.title());
    let has_only_a_query = input["query"].is_string() && input["prompt"].is_null() && call.urls().is_empty();
    has_only_a_query
        && match (call.claude_tool(), call.kind()) {
            (Some(tool), _) => tool == "WebSearch",
            (None, Kind::Fetch) => true,
            // OpenCode's title is the query.
            (None, Kind::Other) => {
                title == input["query"].as_str() || title.is_some_and(|it| is_among(it, "websearch web_search"))
            }
            _ => false,
        }
}
