//! Where other programs keep their servers, and reading those files.

use std::fs;
use std::io;
use std::path::Path;

use serde_json::Value;

use crate::base::limits::{IMPORTED_FILE_BYTES, MIB};
use crate::base::paths::folder_from;
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::base::text::{mend_surrogates, read_at_most};
use crate::mcp::servers::{ImportSource, SourceFile};
use crate::platform;

/// Every file to read. The user's come before the project's, so their servers win a clash of names.
pub fn all(user: &Path, project: Option<&Path>) -> Vec<SourceFile> {
    let desktop = platform::desktop_config_folder(user);
    let own = [
        (ImportSource::ClaudeCode, folder_from("CLAUDE_CONFIG_DIR", user.into()).join(".claude.json")),
        (ImportSource::ClaudeDesktop, desktop.join("Claude/claude_desktop_config.json")),
        (ImportSource::Cursor, platform::cursor_servers(user)),
        (ImportSource::Vscode, platform::vscode_servers(user)),
        (ImportSource::Vscode, desktop.join("Code/User/settings.json")),
        (ImportSource::Vscode, folder_from("COPILOT_HOME", user.join(".copilot")).join("mcp-config.json")),
        (ImportSource::Codex, platform::codex_settings(user)),
        (ImportSource::Zed, platform::zed_settings(user)),
    ];
    let in_project = [
        (ImportSource::ClaudeCode, ".mcp.json"),
        (ImportSource::Cursor, ".cursor/mcp.json"),
        (ImportSource::Vscode, ".mcp.json"),
        (ImportSource::Vscode, ".vscode/mcp.json"),
        (ImportSource::Vscode, ".vscode/settings.json"),
        (ImportSource::Codex, ".codex/config.toml"),
        (ImportSource::Zed, ".zed/settings.json"),
    ];
    let foreign = project.into_iter().flat_map(|project| {
        in_project.map(|(program, file)| SourceFile { program, file: project.join(file), is_untrusted: true })
    });
    own.into_iter().map(|(program, file)| SourceFile { program, file, is_untrusted: false }).chain(foreign).collect()
}

/// Returns null if the file is missing or empty. An error doesn't quote the file, which may hold keys.
pub fn parse(file: &Path) -> Result<Value, Phrase> {
    let text = match read(file) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => String::new(),
        read => read.map_err(|error| error.to_phrase())?,
    };
    if file.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            phrase!(
                at_line,
                "line {line}: {cause}",
                line = 1 + before.filter(|byte| *byte == b'\n').count(),
                cause = error.message()
            )
        });
    }
    jsonc_parser::parse_to_serde_value(&mend_surrogates(&text), &Default::default()).map_err(|error| {
        phrase!(at_line, "line {line}: {cause}", line = error.line_display(), cause = Phrase::of(error.kind()))
    })
}

pub fn read(file: &Path) -> io::Result<String> {
    // In a project, the file could be a link to a pipe or a device, and reading it would never end.
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    read_at_most(fs::File::open(file)?, IMPORTED_FILE_BYTES)?
        .ok_or_else(|| io::Error::other(format!("it is over {} MiB", IMPORTED_FILE_BYTES / MIB)))
}
