//! A Markdown table, with its cells wrapped so that it fits the terminal.

use anstyle::Style;
use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use super::inline::Inline;
use crate::faces::cli::output::DIM;
use crate::faces::cli::styled::{Glyph, columns, paint, wrap};
use crate::model::markdown::cjk_friendly;

/// A table of many columns overflows, rather than have columns narrower than this.
const NARROWEST: usize = 4;

/// Returns `None` if `source` is not one table.
pub fn table(source: &str, style: Style, width: usize) -> Option<String> {
    let source = &cjk_friendly(source);
    let mut events = Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter();
    let (Event::Start(Tag::Table(alignments)), whole) = events.next()? else { return None };
    if !source[whole.end..].trim().is_empty() {
        return None;
    }
    let (mut rows, mut cell) = (Vec::<Vec<Vec<Glyph>>>::new(), Inline::new(style));
    for (event, range) in events {
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::Start(Tag::TableCell) => cell = Inline::new(if rows.len() == 1 { style.bold() } else { style }),
            Event::End(TagEnd::TableCell) => rows.last_mut()?.push(std::mem::take(&mut cell.text)),
            event => cell.push(event, source, range),
        }
    }
    let widths = fit(&rows, alignments.len(), width);
    let rule: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
    let mut lines: Vec<_> = rows.iter().map(|row| draw(row, &widths, &alignments)).collect();
    lines.insert(1, format!("{DIM}{}{DIM:#}\n", rule.join("─┼─")));
    Some(lines.concat())
}

/// The width of each column. The widest ones give way first.
fn fit(rows: &[Vec<Vec<Glyph>>], count: usize, width: usize) -> Vec<usize> {
    let widest = |at| rows.iter().filter_map(|row| row.get(at)).map(|cell: &Vec<_>| columns(cell)).max().unwrap_or(0);
    let natural: Vec<_> = (0..count).map(widest).collect();
    let room = width.saturating_sub(" │ ".chars().count() * count.saturating_sub(1));
    let capped = |cap: usize| natural.iter().map(move |width| cap.min(*width));
    capped((NARROWEST..=room).rfind(|cap| capped(*cap).sum::<usize>() <= room).unwrap_or(NARROWEST)).collect()
}

fn draw(row: &[Vec<Glyph>], widths: &[usize], alignments: &[Alignment]) -> String {
    let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| wrap(cell, *width)).collect();
    let line = |at: usize| {
        let padded = cells.iter().zip(widths).zip(alignments).map(|((cell, width), alignment)| {
            let text = cell.get(at).copied().unwrap_or_default();
            let spare = width.saturating_sub(columns(text));
            let left = match alignment {
                Alignment::Right => spare,
                Alignment::Center => spare / 2,
                Alignment::Left | Alignment::None => 0,
            };
            format!("{}{}{}", " ".repeat(left), paint(text), " ".repeat(spare - left))
        });
        format!("{}\n", Vec::from_iter(padded).join(&format!(" {DIM}│{DIM:#} ")).trim_end())
    };
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}
