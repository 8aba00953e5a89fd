//! Terminal input and output. Pass text that we didn't write through `text::printable` or `text::visible` first.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::mpsc::UnboundedSender;
use unicode_width::UnicodeWidthStr;

use crate::base::text::{inert_json, printable, visible};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `value` as JSON if `--json` was given, and otherwise the text that `for_people` returns.
    pub fn show<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { json(value) } else { line(for_people(value).trim_end()) }
    }
}

/// The reader closed stdout, as `| head` does. The command stops, and exits with success.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct OutputClosed;

/// What a command prints or asks when it runs within a conversation, whose line editor has the terminal.
pub enum Redirected {
    Text(String),
    /// A question, and where to send its answer.
    Question(String, mpsc::Sender<String>),
}

thread_local! {
    static REDIRECT: RefCell<Option<UnboundedSender<Redirected>>> = const { RefCell::new(None) };
}

/// Sends all that this thread prints or asks from now on to a conversation.
pub fn redirect(conversation: UnboundedSender<Redirected>) {
    REDIRECT.set(Some(conversation));
}

pub fn is_redirected() -> bool {
    REDIRECT.with_borrow(Option::is_some)
}

/// Writes to stdout. Styles are removed if it is not a terminal, or if `NO_COLOR` is set.
pub fn write(text: &str) -> Result<()> {
    if let Some(conversation) = REDIRECT.with_borrow(Clone::clone) {
        return conversation.send(Redirected::Text(text.into())).map_err(|_| OutputClosed.into());
    }
    let mut out = anstream::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => OutputClosed.into(),
        _ => error.into(),
    })
}

pub fn line(text: &str) -> Result<()> {
    write(&format!("{text}\n"))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    line(&inert_json(serde_json::to_string(value)?))
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn ask(question: &str) -> Result<String> {
    if let Some(conversation) = REDIRECT.with_borrow(Clone::clone) {
        let (reply, answer) = mpsc::channel();
        let _ = conversation.send(Redirected::Question(question.into(), reply));
        return Ok(answer.recv().unwrap_or_default());
    }
    write(question)?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

/// Asks a yes-or-no question. The default is no.
pub fn confirm(question: &str) -> Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N] "))?.to_lowercase().as_str(), "y" | "yes"))
}

/// Shows what is about to be done, and fails unless the user agrees.
pub fn agree(what: &str, yes: bool) -> Result<()> {
    line(what)?;
    anyhow::ensure!(yes || is_interactive(), "Nothing was done. Run this in a terminal, or add --yes.");
    anyhow::ensure!(yes || confirm("Go on?")?, "Nothing was done.");
    Ok(())
}

pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let cell = |text: String| printable(&text).replace(['\n', '\t'], " ");
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows.map(|row| row.map(cell))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let pad = |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width + 2 - cell.width()));
    let padded = |row: &[String; N]| row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned();
    let body: Vec<_> = rows[1..].iter().map(padded).collect();
    format!("{DIM}{}{DIM:#}\n{}", padded(&rows[0]), body.join("\n"))
}

/// The hunks of a diff, in colour, with every character visible.
pub fn patch(hunks: &str) -> String {
    let coloured = |line: &str| match line.chars().next() {
        Some('+') => format!("{GREEN}{line}{GREEN:#}\n"),
        Some('-') => format!("{RED}{line}{RED:#}\n"),
        _ => format!("{DIM}{line}{DIM:#}\n"),
    };
    visible(hunks).lines().map(coloured).collect()
}

pub fn short(id: &str) -> String {
    id.chars().take(8).collect()
}

pub fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
