//! Reads from Codex's screen whether the user is in the middle of something.

use vt100::Screen;

use crate::model::event::Obstacle;

/// The column at which the composer's text begins, after its `›` or `!`.
const MARGIN: u16 = 2;
/// A dialog lists its keys within this many lines of the last.
const FOOTER_LINES: usize = 3;

/// A prompt from the phone is never typed, so a screen that we don't know is no obstacle.
pub fn obstacle(screen: &Screen) -> Option<Obstacle> {
    match composer_row(screen) {
        Some(top) => has_draft(screen, top).then_some(Obstacle::Draft),
        None => offers_to_close(screen).then_some(Obstacle::Dialog),
    }
}

/// The composer's first row, if the cursor is in the composer.
fn composer_row(screen: &Screen) -> Option<u16> {
    let sign = |row| screen.cell(row, 0).map_or("", |cell| cell.contents().trim());
    let top = (0..=screen.cursor_position().0).rev().find(|row| !sign(*row).is_empty())?;
    (!screen.hide_cursor() && ["›", "»", "!"].contains(&sign(top))).then_some(top)
}

/// An empty composer has the cursor at its start, and a dim placeholder.
fn has_draft(screen: &Screen, top: u16) -> bool {
    let mut cells = (MARGIN..screen.size().1.get()).filter_map(|column| screen.cell(top, column));
    let first = cells.find(|cell| !cell.contents().trim().is_empty());
    screen.cursor_position() != (top, MARGIN) || first.is_some_and(|cell| !cell.dim())
}

fn offers_to_close(screen: &Screen) -> bool {
    let text = screen.contents().to_lowercase();
    let mut footer = text.lines().rev().filter(|line| !line.trim().is_empty()).take(FOOTER_LINES);
    footer.any(|line| !line.contains("to interrupt") && line.split([' ', '/']).any(|word| word == "esc"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_or_a_dialog_is_an_obstacle() {
        // `@` stands for the cursor, which is otherwise hidden.
        for (drawn, expected) in [
            ("› earlier\n\n› @\x1b[2mAsk Codex to do anything\x1b[m\n\n  ? for shortcuts", None),
            ("• Working (1s • esc to interrupt)\n\n› @\x1b[2mAsk Codex\x1b[m", None),
            ("• Working (1s • esc to interrupt)\n\n› \x1b[2mAsk Codex\x1b[m", None),
            ("› half@", Some(Obstacle::Draft)),
            ("› @반쯤", Some(Obstacle::Draft)),
            ("› one\n\n  @", Some(Obstacle::Draft)),
            ("! ls@\n\n  Shell mode", Some(Obstacle::Draft)),
            ("› 1. Yes, proceed (y)\n  2. No\n\n  Press enter to confirm or esc to cancel", Some(Obstacle::Dialog)),
            ("• Calling\n  › @Type your answer\n\n  enter to submit | esc to cancel", Some(Obstacle::Dialog)),
            ("› 1. Try new model\n\n  enter/esc confirm · ^c quit", Some(Obstacle::Dialog)),
            ("something new", None),
        ] {
            let mut parser = vt100::Parser::default();
            let end = if drawn.contains('@') { "\x1b8" } else { "\x1b[?25l" };
            parser.process((drawn.replace('\n', "\r\n").replace('@', "\x1b7") + end).as_bytes());
            assert_eq!(obstacle(parser.screen()), expected, "{drawn}");
        }
    }
}
