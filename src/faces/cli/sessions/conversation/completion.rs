//! Completing commands after `/` and files after `@`.
//!
//! The suggestions are a hint below the line, and each Tab takes the next one. The editor's own menus are not used,
//! because they hold back all output until the next key.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::Validator;
use rustyline::{Changeset, Context, Helper};
use tokio::runtime::Handle;
use unicode_width::UnicodeWidthChar;

use super::catalogue::{self, Suggestion};
use crate::base::text::{folded, printable};
use crate::faces::cli::output::DIM;
use crate::faces::client::{Client, segment};
use crate::faces::http::composing::FileList;
use crate::platform::terminal_width;
use crate::store::sessions::SlashCommand;

const MENU_ROWS: usize = 8;
/// Keys and output wait while files are looked up.
const LOOKUP: Duration = Duration::from_secs(5);

pub struct Completion {
    client: Client,
    runtime: Handle,
    session: String,
    agent_commands: Arc<Mutex<Vec<SlashCommand>>>,
    menu: RefCell<Option<Menu>>,
    /// If this is set, the next completion replaces the whole line with it. The editor's own command for replacing a
    /// line leaves the cursor at its start.
    pub replacement: Arc<Mutex<Option<String>>>,
}

/// The suggestions that Tab goes through.
struct Menu {
    /// The line before the word that is being completed.
    head: String,
    suggestions: Vec<Suggestion>,
    chosen: usize,
}

impl Menu {
    /// Whether the text before the cursor is as the last Tab left it.
    fn is_open(&self, typed: &str) -> bool {
        typed.strip_prefix(&self.head) == Some(&self.suggestions[self.chosen].text)
    }
}

impl Completion {
    pub fn new(client: &Client, session: &str, agent_commands: Arc<Mutex<Vec<SlashCommand>>>) -> Self {
        let (client, session) = (client.clone(), session.to_owned());
        Self {
            client,
            runtime: Handle::current(),
            session,
            agent_commands,
            menu: RefCell::default(),
            replacement: Arc::default(),
        }
    }

    /// The commands that fit, if `typed` is the start of one. Those that begin with it come first.
    fn commands(&self, typed: &str) -> Vec<Suggestion> {
        let Some(name) = typed.strip_prefix('/').map(folded) else { return Vec::new() };
        let mut all = catalogue::ours();
        all.extend(catalogue::agents(&self.agent_commands.lock()));
        let place = |it: &Suggestion| folded(&it.text[1..]).find(&name);
        all.retain(|it| place(it).is_some());
        all.sort_by_key(|it| (it.text != typed, place(it)));
        all
    }

    fn files(&self, typed: &str) -> Vec<Suggestion> {
        let path = format!("/v1/sessions/{}/files?q={}", self.session, segment(typed));
        let found = self.runtime.block_on(async { tokio::time::timeout(LOOKUP, self.client.get(&path)).await });
        let Ok(Ok(FileList { files })) = found else { return Vec::new() };
        let mention = |path: String| if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") };
        files.into_iter().filter_map(|path| Suggestion::new(mention(path), "", "")).collect()
    }
}

fn last_word(typed: &str) -> &str {
    typed.rsplit(char::is_whitespace).next().unwrap_or_default()
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        if let Some(text) = self.replacement.lock().clone() {
            return Ok((0, vec![text]));
        }
        let (typed, mut menu) = (&line[..cursor], self.menu.borrow_mut());
        if let Some(menu) = menu.as_mut().filter(|menu| menu.is_open(typed)) {
            menu.chosen = (menu.chosen + 1) % menu.suggestions.len();
            return Ok((menu.head.len(), vec![menu.suggestions[menu.chosen].text.clone()]));
        }
        let word = last_word(typed);
        // A command is all that was typed, as an agent's may have several words.
        let (head, suggestions) = match word.strip_prefix('@') {
            Some(name) => (&typed[..typed.len() - word.len()], self.files(name)),
            None => ("", self.commands(typed)),
        };
        let completed = match &suggestions[..] {
            [] => return Ok((cursor, Vec::new())),
            [only] => format!("{} ", only.text),
            [first, ..] => first.text.clone(),
        };
        *menu = (suggestions.len() > 1).then(|| Menu { head: head.into(), suggestions, chosen: 0 });
        Ok((head.len(), vec![completed]))
    }

    fn update(&self, line: &mut LineBuffer, start: usize, text: &str, changes: &mut Changeset) {
        let end = if self.replacement.lock().take().is_some() { line.len() } else { line.pos() };
        line.replace(start..end, text, changes);
    }
}

/// A hint that is only shown. With a plain string, the right arrow would insert it.
pub struct Shown(String);

impl Hint for Shown {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Completion {
    type Hint = Shown;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Shown> {
        let typed = &line[..cursor];
        Some(Shown(match self.menu.borrow().as_ref().filter(|menu| menu.is_open(typed)) {
            Some(menu) => rows(&menu.suggestions, Some(menu.chosen)),
            None if last_word(typed).starts_with('@') => "\n  Tab completes the name of a file.".into(),
            None => rows(&self.commands(typed), None),
        }))
    }
}

/// The page of `suggestions` that has the chosen one, with each on a row of its own.
fn rows(suggestions: &[Suggestion], chosen: Option<usize>) -> String {
    let start = chosen.unwrap_or(0) / MENU_ROWS * MENU_ROWS;
    let row = |(at, it): (usize, &Suggestion)| format!("{} {}", if chosen == Some(at) { '›' } else { ' ' }, it.line());
    let page = suggestions.iter().enumerate().skip(start).take(MENU_ROWS).map(row);
    let more = suggestions.len().checked_sub(start + MENU_ROWS).filter(|more| *more > 0);
    let width = terminal_width();
    let clipped = |row: String| {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used < width
        };
        format!("\n{}", printable(&row).chars().take_while(fits).collect::<String>())
    };
    page.chain(more.map(|more| format!("  … {more} more. Tab goes through them."))).map(clipped).collect()
}

impl Highlighter for Completion {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("{DIM}{hint}{DIM:#}").into()
    }
}

impl Validator for Completion {}

impl Helper for Completion {}
