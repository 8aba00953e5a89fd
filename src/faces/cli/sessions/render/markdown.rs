//! Markdown that arrives in chunks. A printed row can't be taken back, so each line is parsed by itself, and a row is
//! given out only once no later text can change it. Only code blocks and tables reach across lines.

use anstyle::Style;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::inline::{Inline, code};
use super::table::table;
use crate::base::text::printable;
use crate::faces::cli::output::DIM;
use crate::faces::cli::styled::{columns, glyphs, paint, wrap};
use crate::model::markdown::cjk_friendly;

/// A longer line is broken, because the unfinished line is parsed again with each chunk.
const LINE_BYTES: usize = 8 << 10;
/// A longer table is printed in parts, each under its heading.
const TABLE_LINES: usize = 200;
/// Text keeps this many columns, however deeply it is indented.
const NARROWEST: usize = 10;

#[derive(Default)]
pub struct Markdown {
    style: Style,
    is_verbatim: bool,
    /// The line that has not ended yet.
    line: String,
    /// How many of that line's rows have been given out.
    rows_shown: usize,
    /// The terminal's width. It follows a resize only between lines, so that `rows_shown` stays true.
    width: usize,
    /// The marks that opened the current code block, and their indent.
    fence: Option<(String, usize)>,
    table: Vec<String>,
    /// Within a list, indented text is more of an item. Elsewhere it is code.
    is_in_list: bool,
    has_begun: bool,
    /// A blank line waits for more text, so that a message neither ends with one nor has several in a row.
    owes_blank: bool,
}

impl Markdown {
    pub fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    /// For output that is not a terminal, which gets each line as it was written.
    pub fn verbatim() -> Self {
        Self { is_verbatim: true, ..Self::default() }
    }

    /// Returns the rows that `chunk` completes.
    pub fn push(&mut self, mut chunk: &str, width: usize) -> String {
        let mut shown = String::new();
        while !chunk.is_empty() {
            if self.rows_shown == 0 {
                self.width = width;
            }
            let fitting = &chunk[..chunk.ceil_char_boundary(LINE_BYTES - self.line.len())];
            let (piece, ending) = fitting.split_once('\n').map_or((fitting, 0), |(piece, _)| (piece, 1));
            self.line += piece;
            chunk = &chunk[piece.len() + ending..];
            if ending > 0 || self.line.len() >= LINE_BYTES {
                shown += &self.end_line();
            }
        }
        shown + &self.settled_rows()
    }

    /// Whether text waits for its line to end. A table doesn't count, as half of one can't be laid out.
    pub fn has_partial(&self) -> bool {
        !self.line.trim().is_empty() && self.table.is_empty()
    }

    /// Returns all that is held back.
    pub fn flush(&mut self) -> String {
        let line = if self.line.is_empty() { String::new() } else { self.end_line() };
        line + &self.end_table()
    }

    fn end_line(&mut self) -> String {
        let (line, rows_shown) = (std::mem::take(&mut self.line), std::mem::take(&mut self.rows_shown));
        if self.is_verbatim {
            return printable(&line) + "\n";
        }
        let text = line.trim();
        if let Some((marks, indent)) = &self.fence {
            let is_level = indent_of(&line) < indent + 4;
            if is_level && text.starts_with(marks) && text.chars().all(|c| marks.contains(c)) {
                self.fence = None;
                return String::new();
            }
            return self.give(self.code_row(&line));
        }
        if text.starts_with('|') && !self.is_indented_code(&line) {
            let shown = if self.table.len() == TABLE_LINES { self.end_part_of_table() } else { String::new() };
            self.table.push(text.to_owned());
            return shown;
        }
        let table = self.end_table();
        if text.is_empty() {
            self.owes_blank = self.has_begun;
            return table;
        }
        if self.is_indented_code(&line) {
            return table + &self.give(self.code_row(&line));
        }
        match Parser::new(text).next() {
            Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) => {
                let marks = text.chars().take_while(|c| text.starts_with(*c)).collect();
                self.fence = Some((marks, indent_of(&line)));
                return table;
            }
            Some(Event::Start(Tag::List(_))) => self.is_in_list = true,
            _ => self.is_in_list &= indent_of(&line) > 0,
        }
        let rows = self.rows(&line, true).into_iter().skip(rows_shown).collect();
        table + &self.give(rows)
    }

    fn end_table(&mut self) -> String {
        let lines = std::mem::take(&mut self.table);
        let as_text = || lines.iter().flat_map(|line| self.rows(line, true)).collect();
        let shown = table(&lines.join("\n"), self.style, self.width).unwrap_or_else(as_text);
        self.give(shown)
    }

    fn end_part_of_table(&mut self) -> String {
        let heading = self.table[..2].to_vec();
        let shown = self.end_table();
        if table(&heading.join("\n"), self.style, self.width).is_some() {
            self.table = heading;
        }
        shown
    }

    /// The full rows of the unfinished line. Its last word may still grow, so that is left out.
    fn settled_rows(&mut self) -> String {
        let is_prose = !self.is_verbatim
            && self.fence.is_none()
            && !self.is_indented_code(&self.line)
            && !["|", "```", "~~~"].iter().any(|start| self.line.trim_start().starts_with(start));
        let Some(end) = self.line.rfind(' ').filter(|end| is_prose && *end > self.width) else { return String::new() };
        let rows: Vec<_> = self.rows(&self.line[..end], false).into_iter().skip(self.rows_shown).collect();
        self.rows_shown += rows.len();
        self.end_table() + &self.give(rows.concat())
    }

    /// The rows of a line of prose. Unless it `has_ended`, those that could still change are left out.
    fn rows(&self, line: &str, has_ended: bool) -> Vec<String> {
        let source = &cjk_friendly(line.trim());
        let mut first = glyphs(&" ".repeat(indent_of(line).min(self.width / 2)), Style::new());
        let (mut hanging, mut inline) = (first.clone(), Inline::new(self.style));
        for (event, range) in Parser::new(source).into_offset_iter() {
            match event {
                Event::Start(Tag::BlockQuote(_)) => {
                    first.extend(glyphs("▎ ", DIM));
                    hanging.extend(glyphs("▎ ", DIM));
                }
                Event::Start(Tag::List(number)) => {
                    let marker = glyphs(&number.map_or("• ".into(), |number| format!("{number}. ")), self.style);
                    hanging.extend(glyphs(&" ".repeat(marker.len()), Style::new()));
                    first.extend(marker);
                }
                Event::Rule => inline.text.extend(glyphs(&"─".repeat(self.width.min(40)), DIM)),
                event => inline.push(event, source, range),
            }
        }
        // Some lines, such as the definition of a link, parse as nothing at all.
        if inline.text.is_empty() && source.contains(|c| c != '>' && c != ' ') {
            return if has_ended { vec![paint(&glyphs(line, self.style)) + "\n"] } else { Vec::new() };
        }
        let end = inline.open_mark.filter(|_| !has_ended).unwrap_or(inline.text.len());
        let mut rows = wrap(&inline.text[..end], self.width.saturating_sub(columns(&first)).max(NARROWEST));
        if !has_ended {
            rows.pop();
        }
        let margins = std::iter::once(&first).chain(std::iter::repeat(&hanging));
        margins.zip(rows).map(|(margin, row)| format!("{}{}\n", paint(margin), paint(row))).collect()
    }

    /// Code is left for the terminal to wrap, so that a copied line is still one line.
    fn code_row(&self, line: &str) -> String {
        let style = code(self.style);
        format!("{style}{}{style:#}\n", printable(line))
    }

    fn is_indented_code(&self, line: &str) -> bool {
        indent_of(line) >= 4 && !self.is_in_list
    }

    fn give(&mut self, rows: String) -> String {
        self.has_begun |= !rows.is_empty();
        if !rows.is_empty() && std::mem::take(&mut self.owes_blank) { format!("\n{rows}") } else { rows }
    }
}

fn indent_of(line: &str) -> usize {
    line.chars().map_while(|c| [(' ', 1), ('\t', 4)].into_iter().find(|it| it.0 == c)).map(|it| it.1).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::base::text::uncoloured;

    fn render<'a>(chunks: impl IntoIterator<Item = &'a str>, width: usize) -> String {
        let mut markdown = Markdown::default();
        let shown: String = chunks.into_iter().map(|chunk| markdown.push(chunk, width)).collect();
        shown + &markdown.flush()
    }

    #[test]
    fn markdown_is_laid_out_for_the_width() {
        for (source, expected) in [
            ("\n# Title\n\n\n**a** `b` *.rs __init__\n\n", "Title\n\na b *.rs __init__\n"),
            ("가나다라마바사아자차카타", "가나다라마바사아자차\n카타\n"),
            ("9. one two three four five\n    - six", "9. one two three\n   four five\n    • six\n"),
            ("> one two three four five", "▎ one two three four\n▎ five\n"),
            ("[a](http://b) <x:y>\n[1]: http://c", "a (http://b) <x:y>\n[1]: http://c\n"),
            ("````md\n```\n# *a* | b\n\n```\n````\n*c*", "```\n# *a* | b\n\n```\nc\n"),
            ("    a *b* c", "    a *b* c\n"),
            ("|이름|n|\n|-|-:|\n|a|10|\nend", "이름 │  n\n─────┼───\na    │ 10\nend\n"),
            (
                "|a|b|\n|-|-|\n|c|one two three four five|",
                "a │ b\n──┼─────────────────\nc │ one two three\n  │ four five\n",
            ),
            ("**결제(PG)**는 `)*가`\n|**\"가\"**를|\n|-|", "결제(PG)는 )*가\n\"가\"를\n──────\n"),
            ("|no|\n|table|", "|no|\n|table|\n"),
            ("&#27;[2J\x1b", "<U+001B>[2J<U+001B>\n"),
        ] {
            assert_eq!(uncoloured(&render([source], 20)), expected);
        }
    }

    #[test]
    fn a_long_line_is_shown_before_it_ends_and_an_endless_one_is_not_kept() {
        let mut markdown = Markdown::default();
        assert_eq!(markdown.push("one two three four five **six seven eight ", 10), "one two\nthree four\n");
        markdown.push(&"가".repeat(LINE_BYTES), 10);
        assert!(markdown.line.len() < LINE_BYTES);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_result_does_not_depend_on_where_chunks_end(
            source in r"(word |가나다|a| |  |\n|\*\*|\*|_|`|```|\[|\]\(u\)|<|>|- |1\. |# |\||-|&amp;|\\){0,60}",
            width in 1usize..30,
        ) {
            prop_assert_eq!(render(source.split_inclusive(|_| true), width), render([source.as_str()], width));
        }
    }
}
