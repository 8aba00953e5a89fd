//! Reads a tool call's kind, paths and URLs, which each agent puts in different fields.

use axum::http::Uri;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::text::clip;
use crate::config::Kind;
use crate::model::update::ToolCall;

/// The keys of `rawInput` that hold paths, in the spelling of [`plain_key`].
pub const PATH_KEYS: &str = "path paths file filepath filepaths notebookpath absolutepath dirpath source destination \
    oldpath newpath movepath target grantroot parentdir";
const FOLDER_KEYS: &str = "cwd workdir directory dirpath";

pub struct CallView<'a>(pub &'a ToolCall);

impl<'a> CallView<'a> {
    /// The kind that the agent states. If that is `other` or missing, the kind is inferred from the tool's name.
    pub fn kind(&self) -> Kind {
        let stated = Kind::deserialize(self.0.field("kind")).ok().filter(|kind| *kind != Kind::Other);
        // Codex gives an MCP tool the kind `execute`, which says nothing of what the tool does.
        let stated = stated.filter(|kind| *kind != Kind::Execute || self.mcp_tool().is_none());
        stated.unwrap_or_else(|| self.kind_by_name())
    }

    /// Goose gives every call the kind `other`, and Claude's adapter gives it to `Monitor`, which runs a command.
    /// Both name the tool in `_meta`, which a model can't write.
    fn kind_by_name(&self) -> Kind {
        let is_monitor = self.claude_tool() == Some("Monitor");
        match self.goose_tool().map(|name| name.strip_prefix("developer__").unwrap_or(name)) {
            Some("shell") => Kind::Execute,
            Some("write" | "edit") => Kind::Edit,
            Some("read" | "read_image") => Kind::Read,
            Some("tree" | "analyze") => Kind::Search,
            Some("todo__todo_write") => Kind::Think,
            _ if is_monitor && self.0.command().is_some() => Kind::Execute,
            _ => Kind::Other,
        }
    }

    /// Claude Code's name for the tool, as its adapter and our bridge give it.
    pub fn claude_tool(&self) -> Option<&'a str> {
        self.0.field("_meta")["claudeCode"]["toolName"].as_str()
    }

    /// Whether Claude Code said that only a person may answer this request. Our Claude bridge sets the flag.
    pub fn needs_a_person(&self) -> bool {
        self.0.field("_meta")["longleash"]["needsPerson"] == true
    }

    /// Goose's name for the tool. An MCP server's tool is named `SERVER__TOOL`.
    pub fn goose_tool(&self) -> Option<&'a str> {
        self.0.field("_meta")["goose"]["toolCall"]["toolName"].as_str()
    }

    pub fn diffs(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        items(self.0.field("content")).filter(|item| item["type"] == "diff")
    }

    /// What the call does to its paths besides its stated kind. For example, any call with a diff is also an edit.
    pub fn other_kinds(&self) -> Vec<Kind> {
        let deletes = self.diffs().any(|diff| diff["_meta"]["kind"] == "delete")
            || self.opencode_files().chain(self.codex_changes()).any(|file| file["type"] == "delete");
        let moves = self.opencode_files().any(|file| !file["movePath"].is_null())
            || self.codex_changes().any(|change| !change["move_path"].is_null());
        let edits = !self.kind().changes_files() && self.diffs().next().is_some();
        let kinds = [edits.then_some(Kind::Edit), deletes.then_some(Kind::Delete), moves.then_some(Kind::Move)];
        kinds.into_iter().flatten().collect()
    }

    /// What a patch does to each file, as Codex lists it.
    fn codex_changes(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.0.field("rawInput")["changes"].as_object().into_iter().flat_map(|changes| changes.values())
    }

    /// The files of a patch, as OpenCode lists them.
    fn opencode_files(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.input("files").filter(|file| file.is_object())
    }

    /// The paths that the call states, without duplicates. `None` stands for a path that is empty or not a string.
    pub fn paths(&self) -> Vec<Option<&'a str>> {
        let stated = items(self.0.field("locations")).chain(self.diffs()).map(|item| &item["path"]);
        // For other kinds of tool, `source` or `target` may not be a path. `Mentions` handles those as guesses.
        let input = self.input(PATH_KEYS).filter(|_| self.kind().is_about_files());
        let patched = self.opencode_files().flat_map(|file| items(&file["filePath"]).chain(items(&file["movePath"])));
        let mut paths: Vec<_> =
            stated.chain(input).chain(patched).map(|path| path.as_str().filter(|it| !it.is_empty())).collect();
        for (path, change) in self.0.field("rawInput")["changes"].as_object().into_iter().flatten() {
            paths.extend([Some(path.as_str())].into_iter().chain(change["move_path"].as_str().map(Some)));
        }
        let mut seen = std::collections::HashSet::new();
        paths.retain(|path| seen.insert(*path));
        paths
    }

    /// The patterns of a search that select files, as opposed to the text to search for.
    pub fn file_patterns(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let leaves = |pattern: &&str| {
            // `/api/users` counts as text to search for, unless the folder `/api` exists.
            let top = std::path::Path::new(pattern).ancestors().filter(|folder| folder.parent().is_some()).last();
            pattern.starts_with("~/")
                || pattern.starts_with("../")
                || pattern.starts_with("/*")
                || pattern.starts_with('/') && top.is_some_and(|top| top.exists())
        };
        let of_files = self.input("glob include includepattern").filter_map(Value::as_str);
        let is_search = self.kind() == Kind::Search;
        of_files.chain(self.input("pattern").filter_map(Value::as_str).filter(leaves)).filter(move |_| is_search)
    }

    /// The working folders that the call gives for its command.
    pub fn folders(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.input(FOLDER_KEYS).filter_map(Value::as_str).filter(|folder| !folder.is_empty())
    }

    /// The first input key that gives the command more than its line shows: variables, arguments or permissions.
    pub fn extra(&self) -> Option<&'static str> {
        let is_set = |value: &Value| ![Value::Null, json!([]), json!({})].contains(value);
        ["env", "args", "additionalPermissions"].into_iter().find(|key| is_set(&self.0.field("rawInput")[key]))
    }

    pub fn urls(&self) -> Vec<&'a str> {
        self.input("url urls").map(|url| url.as_str().unwrap_or_default()).collect()
    }

    /// The MCP server and tool, as Codex and the gateway state them. The title must agree with the input, because a
    /// model can write any input but not the title.
    pub fn mcp_tool(&self) -> Option<(&'a str, &'a str)> {
        let input = self.0.field("rawInput");
        let (server, tool) = input["server"].as_str().zip(input["tool"].as_str())?;
        (input["command"].is_null() && self.0.title()? == format!("{server}: {tool}")).then_some((server, tool))
    }

    /// Describes the call by its command, URLs, paths or title.
    pub fn summary(&self) -> String {
        if let Some(((server, tool), arguments)) = self.mcp_tool().zip(self.0.field("rawInput").get("arguments")) {
            return clip(&format!("{server}: {tool} {arguments}"), 1000);
        }
        let named: Vec<_> = self.urls().into_iter().chain(self.paths().into_iter().flatten()).collect();
        let named = (!named.is_empty() && self.kind() != Kind::Execute).then(|| named.join(", "));
        clip(&self.0.command().or(named).unwrap_or_else(|| self.0.title().unwrap_or_default().to_owned()), 1000)
    }

    fn input(&self, keys: &'static str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let fields = self.0.field("rawInput").as_object().into_iter().flatten();
        let wanted = fields.filter(move |(key, _)| super::is_among(&plain_key(key), keys));
        wanted.flat_map(|(_, value)| items(value))
    }
}

/// Normalizes a key of a tool's input for our key lists: lower case, with no `_` or `-`.
pub fn plain_key(key: &str) -> String {
    key.to_lowercase().replace(['_', '-'], "")
}

/// The items of an array. Any other value counts as one item, and null as none.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    match value {
        Value::Null => [].iter(),
        Value::Array(items) => items.iter(),
        single => std::slice::from_ref(single).iter(),
    }
}

/// The host of a URL, and whether the URL is plain http(s), so that every parser would find the same host.
pub fn host_of(url: &str) -> Option<(String, bool)> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let authority = rest.split(['/', '?', '#', '\\']).next()?;
    let host = format!("http://{authority}").parse::<Uri>().ok()?.host()?.trim_end_matches('.').to_ascii_lowercase();
    let is_web = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    Some((host, is_web && !authority.contains('@') && !rest[authority.len()..].starts_with('\\')))
}
