//! What a tool call would do, wherever each agent says it.

use axum::http::Uri;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::text::clip;
use crate::config::Kind;
use crate::model::update::ToolCall;

/// Of `rawInput`, in lower case and with no `_`.
pub const PATH_KEYS: &str = "path paths file filepath filepaths notebookpath absolutepath dirpath source destination \
    oldpath newpath movepath target grantroot parentdir";
const FOLDER_KEYS: &str = "cwd workdir directory dirpath";

pub struct Call<'a>(pub &'a ToolCall);

impl<'a> Call<'a> {
    /// The kind that it states. Where that is `other` or missing, the name of its tool may say more.
    pub fn kind(&self) -> Kind {
        let stated = Kind::deserialize(self.0.field("kind")).ok().filter(|kind| *kind != Kind::Other);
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

    /// Our bridge marks a request in this way when Claude Code says that no program may answer it.
    pub fn needs_a_person(&self) -> bool {
        self.0.field("_meta")["longleash"]["needsPerson"] == true
    }

    /// Goose's name for the tool. That of an MCP server's tool is `SERVER__TOOL`.
    pub fn goose_tool(&self) -> Option<&'a str> {
        self.0.field("_meta")["goose"]["toolCall"]["toolName"].as_str()
    }

    pub fn diffs(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        items(self.0.field("content")).filter(|item| item["type"] == "diff")
    }

    /// What it does to its paths besides its own kind: whatever it calls itself, a call with a diff is an edit.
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

    /// `None` stands for one that is there, and is no text.
    pub fn paths(&self) -> Vec<Option<&'a str>> {
        let stated = items(self.0.field("locations")).chain(self.diffs()).map(|item| &item["path"]);
        // What another kind of tool means by `source` or `target` is only a guess, which `Mentions` makes.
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

    /// The patterns of a search that name files, not text.
    pub fn file_patterns(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let leaves = |pattern: &&str| {
            // `/api/users` is text to look for, unless there is such a folder.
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

    /// Where its command runs, if it says.
    pub fn folders(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.input(FOLDER_KEYS).filter_map(Value::as_str).filter(|folder| !folder.is_empty())
    }

    /// What it gives its command beside the line: variables, arguments, or more rights.
    pub fn extra(&self) -> Option<&'static str> {
        let is_set = |value: &Value| ![Value::Null, json!([]), json!({})].contains(value);
        ["env", "args", "additionalPermissions"].into_iter().find(|key| is_set(&self.0.field("rawInput")[key]))
    }

    pub fn urls(&self) -> Vec<&'a str> {
        self.input("url urls").map(|url| url.as_str().unwrap_or_default()).collect()
    }

    /// Its MCP server and tool, as Codex and the gateway state them. A model can write any input, but not the title.
    pub fn mcp_tool(&self) -> Option<(&'a str, &'a str)> {
        let input = self.0.field("rawInput");
        let (server, tool) = input["server"].as_str().zip(input["tool"].as_str())?;
        (input["command"].is_null() && self.0.title()? == format!("{server}: {tool}")).then_some((server, tool))
    }

    /// One line that says what it does.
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

/// A key of a tool's input, in the one spelling that our lists use.
pub fn plain_key(key: &str) -> String {
    key.to_lowercase().replace(['_', '-'], "")
}

/// A list's items, or the one thing that stands in its place.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    match value {
        Value::Null => [].iter(),
        Value::Array(items) => items.iter(),
        single => std::slice::from_ref(single).iter(),
    }
}

/// The host of an http(s) URL, and whether every parser would agree on it.
pub fn host_of(url: &str) -> Option<(String, bool)> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let authority = rest.split(['/', '?', '#', '\\']).next()?;
    let host = format!("http://{authority}").parse::<Uri>().ok()?.host()?.trim_end_matches('.').to_ascii_lowercase();
    let is_web = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    Some((host, is_web && !authority.contains('@') && !rest[authority.len()..].starts_with('\\')))
}
