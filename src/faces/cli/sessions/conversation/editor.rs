//! The line that the user types, with output printed above it.
//!
//! Enter hands the line over and clears it, without returning from `readline`. So the terminal never leaves raw mode,
//! output stays in order, and the conversation decides where a prompt is shown. The history is therefore ours too.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Config, Editor, Event, EventContext, EventHandler, ExternalPrinter,
    KeyCode, KeyEvent, Modifiers, RepeatCount,
};
use tokio::sync::mpsc;

use super::completion::Completion;

/// An Esc that nothing follows within this many milliseconds is the key itself, and not the start of an arrow key.
const ESCAPE_MS: u16 = 50;
const HISTORY_LINES: usize = 100;

pub enum Typed {
    Line(String),
    Escape,
    CtrlC,
}

/// Reads keys on a thread. The channel closes when the user leaves, after the terminal has been restored. There is no
/// printer if the terminal can't move its cursor, and lines are then read with no editing.
pub fn start(completion: Completion, typed: mpsc::UnboundedSender<Typed>) -> Result<Option<Box<dyn ExternalPrinter>>> {
    let config = Config::builder().keyseq_timeout(Some(ESCAPE_MS)).completion_type(CompletionType::List).build();
    let mut editor = Editor::<Completion, DefaultHistory>::with_config(config)?;
    let (replacement, suspended) = (completion.replacement.clone(), Arc::new(Mutex::default()));
    let keys = Keys { typed: typed.clone(), history: Mutex::default(), replacement, suspended: suspended.clone() };
    editor.set_helper(Some(completion));
    editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(keys)));
    let printer = editor.create_external_printer().ok();
    std::thread::spawn(move || {
        loop {
            let (before, after) = suspended.lock().take().unwrap_or_default();
            let _ = typed.send(match editor.readline_with_initial("> ", (&before, &after)) {
                Ok(line) if !is_quit(&line) => Typed::Line(line),
                Err(ReadlineError::Interrupted) if suspended.lock().is_some() => {
                    crate::platform::suspend_job();
                    continue;
                }
                Err(ReadlineError::Interrupted) => Typed::CtrlC,
                _ => return,
            });
        }
    });
    Ok(printer.map(|printer| Box::new(printer) as _))
}

fn is_quit(line: &str) -> bool {
    line.trim() == "/quit"
}

struct Keys {
    typed: mpsc::UnboundedSender<Typed>,
    history: Mutex<History>,
    replacement: Arc<Mutex<Option<String>>>,
    /// After Ctrl-Z, the text before and after the cursor.
    suspended: Arc<Mutex<Option<(String, String)>>>,
}

impl ConditionalEventHandler for Keys {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let (line, mut history) = (context.line(), self.history.lock());
        let (before, after) = line.split_at(context.pos());
        let mut hand_over = |typed| {
            let _ = self.typed.send(typed);
            history.add(line);
            String::new()
        };
        let new_line = match *event.get(0)? {
            KeyEvent(KeyCode::Esc, _) => return self.typed.send(Typed::Escape).ok().map(|()| Cmd::Noop),
            KeyEvent(KeyCode::Char('C'), Modifiers::CTRL) => hand_over(Typed::CtrlC),
            // Off the main thread, the editor's own Ctrl-Z takes the terminal back before the process has stopped.
            KeyEvent(KeyCode::Char('Z'), Modifiers::CTRL) => {
                *self.suspended.lock() = Some((before.into(), after.into()));
                return Some(Cmd::Interrupt);
            }
            KeyEvent(KeyCode::Enter, Modifiers::ALT) => return Some(Cmd::Newline),
            KeyEvent(KeyCode::Enter, _) | KeyEvent(KeyCode::Char('J'), Modifiers::CTRL) if !is_quit(line) => {
                hand_over(Typed::Line(line.into()))
            }
            KeyEvent(KeyCode::Up, Modifiers::NONE) if !before.contains('\n') => history.step(1, line)?,
            KeyEvent(KeyCode::Down, Modifiers::NONE) if !after.contains('\n') => history.step(-1, line)?,
            KeyEvent(KeyCode::Char('P'), Modifiers::CTRL) => history.step(1, line)?,
            KeyEvent(KeyCode::Char('N'), Modifiers::CTRL) => history.step(-1, line)?,
            _ => return None,
        };
        *self.replacement.lock() = Some(new_line);
        Some(Cmd::Complete)
    }
}

#[derive(Default)]
struct History {
    /// The lines that were entered, the latest first.
    lines: Vec<String>,
    /// What was being typed when the user went back.
    draft: String,
    /// How many lines the user has gone back.
    back: usize,
}

impl History {
    fn add(&mut self, line: &str) {
        if !line.trim().is_empty() && self.lines.first().is_none_or(|latest| latest != line) {
            self.lines.insert(0, line.into());
            self.lines.truncate(HISTORY_LINES);
        }
        self.back = 0;
    }

    fn step(&mut self, by: isize, line: &str) -> Option<String> {
        let back = self.back.checked_add_signed(by).filter(|back| *back <= self.lines.len())?;
        if std::mem::replace(&mut self.back, back) == 0 {
            self.draft = line.into();
        }
        Some(back.checked_sub(1).map_or(&self.draft, |at| &self.lines[at]).clone())
    }
}
