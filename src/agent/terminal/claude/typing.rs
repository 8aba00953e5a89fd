//! Types into Claude Code. The user's keys wait meanwhile, and the screen is read before each key that could do harm.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::screen::View;
use crate::agent::terminal::Console;
use crate::agent::terminal::console::{Keyboard, TYPING};
use crate::model::event::Obstacle;

const ESCAPE: &str = "\x1b";
/// Ctrl-U and Ctrl-K, which delete a line of the composer. Unlike Ctrl-C, they can't end the program.
const DELETE_LINE: &str = "\x15\x0b";
/// A longer paste, or one of several lines, is given to the model as pasted material and not as the user's own words.
const PASTE_CHARS: usize = 300;
/// Claude Code draws each paste, so a prompt that needs more than this is pasted whole.
const MOST_PASTES: usize = 400;
/// Claude Code exits when one of these is the whole prompt.
const EXIT_WORDS: [&str; 6] = ["exit", "quit", ":q", ":q!", ":wq", ":wq!"];
/// How long Claude Code may take to show what a key has done.
const REACTION: Duration = Duration::from_secs(10);
/// A screen that stays the same for this long has caught up with our keys.
const STILL: Duration = Duration::from_millis(200);
/// Two Escapes closer together than about a second would clear a draft.
const BETWEEN_ESCAPES: Duration = Duration::from_secs(2);

/// Pastes a prompt into the empty composer, sets `is_entered`, and presses Enter.
pub async fn submit(console: &Console, pastes: &str, is_entered: Arc<AtomicBool>) -> Result<(), Obstacle> {
    let keyboard = console.keyboard().await;
    let typing = (console.since_key() < TYPING).then_some(Obstacle::Draft);
    if let Some(obstacle) = console.read(View::of).obstacle().or(typing) {
        return Err(obstacle);
    }
    keyboard.press(pastes);
    until(console, REACTION, |view| view.obstacle().is_some()).await;
    // Enter would answer a dialog that opened before the paste. One that opens after it leaves the keys to the draft.
    if !settled(console).await.has_draft() {
        return Err(Obstacle::Dialog);
    }
    is_entered.store(true, Ordering::Relaxed);
    keyboard.press("\r");
    if !until(console, REACTION, |view| !view.has_draft()).await {
        clear(console, &keyboard).await;
    }
    Ok(())
}

/// Presses Escape until the turn ends, which `endings` tells. Returns whether it did.
pub async fn interrupt(console: &Console, mut endings: watch::Receiver<()>) -> bool {
    // The first Escapes may only close a menu, or leave Vim's insert mode.
    for _ in 0..4 {
        let keyboard = console.keyboard().await;
        if endings.has_changed().unwrap_or(true) {
            return true;
        }
        let was_empty = console.read(View::of).obstacle().is_none() && console.since_key() >= TYPING;
        let mut changes = console.changes();
        keyboard.press(ESCAPE);
        // If Claude Code is stalled, it would read this Escape together with the next.
        if timeout(REACTION, changes.changed()).await.is_err() {
            break;
        }
        let has_ended = timeout(BETWEEN_ESCAPES, endings.changed()).await.is_ok();
        // A prompt that had no answer yet is put back into the composer, where it would block the next one.
        if was_empty && until(console, 2 * STILL, View::has_draft).await {
            clear(console, &keyboard).await;
        }
        if has_ended {
            return true;
        }
    }
    endings.has_changed().unwrap_or(true)
}

/// Answers the dialog on the screen, if nobody is typing and it `is_meant`. Returns whether it did.
pub async fn answer(console: &Console, is_allowed: bool, is_meant: impl Fn(&str) -> bool) -> bool {
    let keyboard = console.keyboard().await;
    let dialog = settled(console).await.dialog.filter(|_| console.since_key() >= TYPING);
    let takes_keys = dialog.is_some_and(|dialog| is_meant(&dialog) && dialog.lines().any(|it| it.trim() == "❯ 1. Yes"));
    if takes_keys {
        keyboard.press(if is_allowed { "1" } else { ESCAPE });
        settled(console).await;
    }
    takes_keys
}

/// Closes the dialog that our own slash command has opened, unless someone has begun to use it. Returns whether it did.
pub async fn close_dialog(console: &Console, opened_ago: Duration) -> bool {
    let keyboard = console.keyboard().await;
    let is_ours = console.read(View::of).composer.is_none() && console.since_key() > opened_ago;
    if is_ours {
        keyboard.press(ESCAPE);
        until(console, BETWEEN_ESCAPES, |view| view.composer.is_some()).await;
    }
    is_ours
}

/// Deletes our own prompt, which Claude Code has put back into the composer, unless someone has typed since.
pub async fn take_back(console: &Console, entered_ago: Duration) {
    let keyboard = console.keyboard().await;
    if console.read(View::of).has_draft() && console.since_key() > entered_ago {
        clear(console, &keyboard).await;
    }
}

async fn clear(console: &Console, keyboard: &Keyboard) {
    for _ in 0..40 {
        // Claude Code takes 64 bytes at once for text, and not for keys.
        keyboard.press(DELETE_LINE.repeat(16));
        if until(console, 2 * STILL, |view| !view.has_draft()).await {
            return;
        }
    }
}

async fn until(console: &Console, limit: Duration, is_so: impl Fn(&View) -> bool) -> bool {
    let mut changes = console.changes();
    let waiting = async { while !is_so(&console.read(View::of)) && changes.changed().await.is_ok() {} };
    timeout(limit, waiting).await.is_ok()
}

/// The screen, once its composer and dialog have stopped changing.
async fn settled(console: &Console) -> View {
    let mut view = console.read(View::of);
    for _ in 0..REACTION.div_duration_f32(STILL) as usize {
        sleep(STILL).await;
        let before = std::mem::replace(&mut view, console.read(View::of));
        if (&before.composer, &before.dialog) == (&view.composer, &view.dialog) {
            break;
        }
    }
    view
}

/// The keys that put a prompt into the composer so that it stays a prompt. Claude Code attaches an image by its path.
pub fn pastes(text: &str, files: &[PathBuf]) -> String {
    let plain = |text: &str| text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "");
    let text = plain(text);
    let text = match text.trim() {
        // It would run as a shell command, which the policy never sees.
        text if text.starts_with('!') => format!(" {text}"),
        text if EXIT_WORDS.contains(&text) => format!("{text}."),
        text => text.to_owned(),
    };
    let lines = text.split_inclusive('\n').map(|line| Vec::from_iter(line.chars()));
    let mut pieces = Vec::from_iter(lines.flat_map(|it| Vec::from_iter(it.chunks(PASTE_CHARS).map(String::from_iter))));
    if pieces.len() > MOST_PASTES {
        pieces = vec![text];
    }
    pieces.extend(files.iter().flat_map(|file| ["\n".into(), plain(&file.to_string_lossy())]));
    // After a space, Enter neither completes a word such as `@name` nor takes a `\` for a new line.
    pieces.push(" ".into());
    pieces.iter().map(|piece| format!("\x1b[200~{piece}\x1b[201~")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_can_neither_leave_its_paste_nor_become_a_command() {
        let pasted = |text| pastes(text, &[]).replace("\x1b[200~", "<").replace("\x1b[201~", ">");
        assert_eq!(pasted("one\r\n둘\x1b[201~\r\x03\u{9b}"), "<one\n><둘[201~>< >");
        assert_eq!(pasted("\x07\n!rm jam"), "< !rm jam>< >");
        assert_eq!(pasted("exit"), "<exit.>< >");
    }
}
