//! Reads Claude Code's screen. Whatever is not known to be its composer counts as a dialog, and is never typed into.

use vt100::Screen;

use crate::model::event::Obstacle;

/// The column at which the composer's text begins, after its `❯ `.
const TEXT_COLUMN: u16 = 2;
/// The input line of the list of background sessions.
const NEW_SESSION: &str = "❯ describe a task for a new session";
/// The placeholder while a subagent is shown, which a prompt would go to.
const TO_SUBAGENT: &str = "Message @";
/// What a dialog says while it leaves the keys to a draft below it.
const BEHIND_DRAFT: &str = "Send or clear your message";

/// What one look at the screen has found.
pub struct View {
    /// The text in the composer, if that has the cursor.
    pub composer: Option<String>,
    /// The text of a dialog with numbered choices.
    pub dialog: Option<String>,
    pub lists_sessions: bool,
    /// Whether a message that was sent in mid-turn is shown as unread.
    pub has_queued: bool,
    /// Whether the conversation's last entry says that a hook has blocked a prompt.
    pub is_blocked: bool,
}

impl View {
    pub fn of(screen: &Screen) -> Self {
        let rows = Vec::from_iter(screen.rows(0, screen.size().1.get()));
        let (cursor_row, _) = screen.cursor_position();
        let mut composer = composer_rows(&rows, cursor_row.into()).map(|rows| rows.join("\n"));
        let placeholder =
            composer.as_mut().filter(|_| shows_placeholder(screen)).map(std::mem::take).unwrap_or_default();
        let lists_sessions = rows.get(usize::from(cursor_row)).is_some_and(|row| row.starts_with(NEW_SESSION));
        composer.take_if(|_| placeholder.contains(TO_SUBAGENT));
        let may_have_dialog = match &composer {
            Some(draft) => !draft.is_empty() && rows.iter().any(|row| row.trim_start().starts_with(BEHIND_DRAFT)),
            None => !lists_sessions,
        };
        let has_queued = rows.iter().any(|row| row.contains('⎿') && row.contains("Queued"));
        let last_entry = rows.iter().rfind(|row| ["❯ ", "● ", "⏺ ", "∷ "].iter().any(|mark| row.starts_with(mark)));
        let is_blocked = last_entry.is_some_and(|row| row.starts_with("∷ UserPromptSubmit operation blocked"));
        Self { composer, dialog: dialog(&rows).filter(|_| may_have_dialog), lists_sessions, has_queued, is_blocked }
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        match self.composer.as_deref() {
            Some("") => None,
            Some(_) => Some(Obstacle::Draft),
            None => Some(Obstacle::Dialog),
        }
    }

    pub fn has_draft(&self) -> bool {
        self.obstacle() == Some(Obstacle::Draft)
    }
}

fn is_rule(row: &str) -> bool {
    row.starts_with("──")
}

/// The composer lies between two rules. It begins with `❯` and a no-break space, which no list of choices has, or with
/// `!` in shell mode. Its first rows may be scrolled away.
fn composer_rows(rows: &[String], cursor: usize) -> Option<&[String]> {
    let top = rows.get(..cursor)?.iter().rposition(|row| is_rule(row))?;
    let bottom = top + 1 + rows[top + 1..].iter().position(|row| is_rule(row))?;
    let (first, rest) = rows[top + 1..bottom].split_first().filter(|_| cursor < bottom)?;
    let begins_well = first.starts_with("❯\u{a0}") || first.starts_with('!') || rows[top].contains('↑');
    (begins_well && rest.iter().all(|row| row.is_empty() || row.starts_with("  "))).then(|| &rows[top + 1..bottom])
}

/// Whether the composer is blank, or has only a dim hint. A hint's first letter is under the cursor, and is not dim.
fn shows_placeholder(screen: &Screen) -> bool {
    let (row, column) = screen.cursor_position();
    let letters = |from: u16| {
        let cells = (from..screen.size().1.get()).filter_map(|column| screen.cell(row, column));
        Vec::from_iter(cells.filter(|cell| !cell.contents().trim().is_empty()))
    };
    let starts_with = |row: u16, text: &str| screen.cell(row, 0).is_some_and(|cell| cell.contents() == text);
    let after_cursor = letters(TEXT_COLUMN + 1);
    let is_hint = !after_cursor.is_empty() && after_cursor.iter().all(|cell| cell.dim());
    let is_blank = letters(TEXT_COLUMN).is_empty() && starts_with(row + 1, "─");
    column == TEXT_COLUMN && starts_with(row, "❯") && (is_hint || is_blank)
}

fn dialog(rows: &[String]) -> Option<String> {
    let first_choice = rows.iter().rposition(|row| row.trim_start_matches([' ', '❯']).starts_with("1. "))?;
    let top = rows[..first_choice].iter().rposition(|row| is_rule(row)).map_or(0, |rule| rule + 1);
    Some(Vec::from_iter(rows[top..].iter().map(String::as_str).take_while(|row| !is_rule(row))).join("\n"))
}

/// The letters and digits of a text, which stay the same however it is wrapped or framed.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERMISSION: &str = "────\n Bash command\n╌╌╌╌\n touch z\n╌╌╌╌\n Do you want to proceed?\n";

    /// `|` marks the cursor, and `>` stands for the composer's prompt.
    fn view(picture: &str) -> View {
        let bytes = picture.replace('\n', "\r\n").replace('>', "❯\u{a0}").replace('|', "\x1b7") + "\x1b8";
        let mut parser = vt100::Parser::default();
        parser.process(bytes.as_bytes());
        View::of(parser.screen())
    }

    #[test]
    fn only_an_empty_composer_takes_a_prompt() {
        let (draft, dialog) = (Some(Obstacle::Draft), Some(Obstacle::Dialog));
        for (picture, obstacle) in [
            ("❯ an old prompt\n────\n>|\x1b[7m \x1b[0m\n────\n  ? for shortcuts", None),
            ("──── its name ─\n>|\x1b[7mT\x1b[0;2mry \"fix it\"\x1b[0m\n────", None),
            ("────\n>모과|\n────", draft),
            ("────\n>|a\n────", draft),
            ("────\n>|at the start\n────", draft),
            ("────\n> |\n────", draft),
            ("────\n>|\n  the second line\n────", draft),
            ("────\n!\u{a0}|\n────", draft),
            ("─── ↑ 6 more ────\n  the end|\n────", draft),
            ("────\n>|M\x1b[2message @helper\x1b[0m\n────", dialog),
            ("────\n>\n────\n  search: |", dialog),
            ("────\n❯ |\n────", dialog),
            ("────\n  Ask\n  |❯ 1. a\n──── its name ─", dialog),
            ("$ claude\n|", dialog),
        ] {
            assert_eq!(view(picture).obstacle(), obstacle, "{picture}");
        }
    }

    #[test]
    fn the_list_of_background_sessions_is_no_composer() {
        let list = view("────\n❯ |describe a task for a new session\n────");
        assert_eq!((list.lists_sessions, list.obstacle()), (true, Some(Obstacle::Dialog)));
    }

    #[test]
    fn a_dialog_is_found_alone_or_above_a_draft_but_not_in_an_answer() {
        let has_dialog = |picture: String| view(&picture).dialog.is_some_and(|text| text.contains("touch z"));
        assert!(has_dialog(format!("{PERMISSION} |❯ 1. Yes\n   2. No")));
        assert!(has_dialog(format!("{PERMISSION}   1. Yes\n  {BEHIND_DRAFT} to answer\n────\n>draft|\n────")));
        assert!(!has_dialog(format!("{PERMISSION} ❯ 1. Yes\n────\n>|\n────")));
    }
}
