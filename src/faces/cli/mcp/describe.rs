//! How the terminal shows an MCP server that is about to be added.

use crate::base::text::{visible, word};
use crate::faces::cli::output::{BOLD, DIM, YELLOW};
use crate::mcp::servers::{Candidate, Transport};

pub const RUNS_CODE: &str = "A local server runs with your rights, whenever an agent uses it.";

/// The whole preview, with no value truncated, because the user agrees to what is shown.
pub fn full(server: &Candidate) -> String {
    let mut rows =
        vec![(if server.transport == Some(Transport::Stdio) { "runs" } else { "url" }, server.target.clone())];
    rows.extend(server.cwd.iter().map(|cwd| ("in", cwd.clone())));
    rows.extend(server.env.iter().map(|(name, value)| ("env", format!("{name}={value}"))));
    rows.extend(server.headers.iter().map(|(name, value)| ("header", format!("{name}: {value}"))));
    rows.extend(server.projects.iter().map(|project| ("only for", project.clone())));
    rows.extend(server.tools.iter().map(|(pattern, action)| ("tools", format!("{} {pattern}", word(action)))));
    rows.extend(server.secrets.iter().map(|secret| ("secret", format!("{secret} takes the key that was pasted"))));
    let rows = rows.iter().map(|(label, text)| format!("\n  {DIM}{label:<9}{DIM:#}{}", in_one_line(text)));
    let warnings =
        server.warnings.iter().map(|it| format!("\n  {YELLOW}warning  {YELLOW:#}{}", in_one_line(&it.message)));
    heading(server) + &rows.chain(warnings).collect::<String>()
}

pub fn heading(server: &Candidate) -> String {
    let source = server.source.as_ref().map(|file| format!(" {DIM}in {}{DIM:#}", in_one_line(file)));
    format!("{BOLD}{}{BOLD:#}{}", in_one_line(&server.name), source.unwrap_or_default())
}

/// Escapes line breaks and tabs, with which a value could imitate other rows or push the command off the screen.
pub fn in_one_line(text: &str) -> String {
    visible(text).replace('\n', "<U+000A>").replace('\t', "<U+0009>")
}
