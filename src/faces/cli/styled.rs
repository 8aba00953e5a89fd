//! Text with styles, wrapped by the columns that it takes on a terminal. A Korean syllable takes two.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::base::text::printable;

pub type Glyph = (char, Style);

/// Text on one line. This is where it is made printable, because Markdown can spell a control character as `&#27;`.
pub fn glyphs(text: &str, style: Style) -> Vec<Glyph> {
    printable(text).chars().map(|c| (if matches!(c, '\n' | '\t') { ' ' } else { c }, style)).collect()
}

pub fn columns(text: &[Glyph]) -> usize {
    text.iter().map(|(c, _)| c).collect::<String>().width()
}

/// Breaks text into rows of at most `width` columns, at a space if there is one. There is at least one row.
pub fn wrap(mut text: &[Glyph], width: usize) -> Vec<&[Glyph]> {
    let mut rows = Vec::new();
    loop {
        let mut used = 0;
        let overflow = text.iter().position(|(c, _)| {
            used += c.width().unwrap_or(0);
            used > width
        });
        let Some(end) = overflow.map(|end| end.max(1)).filter(|end| *end < text.len()) else {
            rows.push(text);
            return rows;
        };
        let space = text[..=end].iter().rposition(|(c, _)| *c == ' ');
        let (row, rest) = space.map_or(text.split_at(end), |space| (&text[..space], &text[space + 1..]));
        rows.push(row);
        text = rest;
    }
}

pub fn paint(text: &[Glyph]) -> String {
    let run = |run: &[Glyph]| format!("{0}{1}{0:#}", run[0].1, run.iter().map(|(c, _)| c).collect::<String>());
    text.chunk_by(|left, right| left.1 == right.1).map(run).collect()
}
