//! The groups in which `longleash --help` lists the commands. `docs/commands.md` has a section for each.

use anstyle::Style;
use clap::Command;

use super::styled::{glyphs, paint, wrap};
use crate::platform::terminal_width;

/// What a new user needs comes first.
const GROUPS: [(&str, &str); 9] = [
    ("Start here", "claude codex opencode pair run attach sessions doctor"),
    ("Steer a session", "queue tasks stop resume dismiss fork rewind compare"),
    ("Approve and set limits", "approvals approve deny answer policy leash audit"),
    ("Review and ship", "diff files undo check exec jobs ship pr project"),
    ("Manage sessions", "search export adopt release move delete trace"),
    ("Agents, editors and tools", "agent secret mcp setup acp dev widget"),
    ("Phones and access", "remote relay devices token webhook-test"),
    ("The daemon", "status serve restart shutdown service backup restore"),
    ("Reference", "completions openapi"),
];

/// The heading for a command that is in no group, so that none can be left out. A test fails if it appears.
const UNGROUPED: &str = "Other commands";

/// The end of the help, which is what stays on a small screen.
const ADVICE: &str = "\
New here? Run `longleash claude` in a project, and then `longleash pair`.
`longleash help COMMAND` explains a command.";

/// Makes the help of `program` list its commands in groups, which clap can't do by itself.
pub fn grouped(program: Command) -> Command {
    let (header, literal) = (*program.get_styles().get_header(), *program.get_styles().get_literal());
    let mut rest: Vec<_> = program.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let width = rest.iter().map(|command| command.get_name().len()).max().unwrap_or(0);
    let (room, next_row) = (terminal_width().saturating_sub(width + 4).max(20), format!("\n{:1$}", "", width + 4));
    let section = |heading: &str, commands: Vec<&Command>| {
        let line = |command: &Command| {
            let about = glyphs(&command.get_about().cloned().unwrap_or_default().to_string(), Style::new());
            let about = Vec::from_iter(wrap(&about, room).into_iter().map(paint)).join(&next_row);
            format!("\n  {literal}{:width$}{literal:#}  {about}", command.get_name())
        };
        format!("{header}{heading}:{header:#}{}", commands.into_iter().map(line).collect::<String>())
    };
    let mut sections = Vec::new();
    for (heading, names) in GROUPS {
        let take = |name| Some(rest.remove(rest.iter().position(|command| command.get_name() == name)?));
        sections.push(section(heading, names.split(' ').filter_map(take).collect()));
    }
    sections.extend((!rest.is_empty()).then(|| section(UNGROUPED, rest)));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{{before-help}}{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    // With a long description, clap gives each option three lines, which pushes the commands off the screen.
    let about = program.get_long_about().cloned().unwrap_or_default();
    program.about(about).long_about(None).help_template(template).before_help(sections.join("\n\n")).after_help(ADVICE)
}
