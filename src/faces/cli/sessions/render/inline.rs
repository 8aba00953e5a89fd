//! The Markdown within a line or a table's cell: emphasis, code and links.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Tag, TagEnd};

use crate::faces::cli::output::DIM;
use crate::faces::cli::styled::{Glyph, glyphs};
use crate::model::markdown::without_spacers;

pub struct Inline {
    pub text: Vec<Glyph>,
    /// Where in `text` the first mark is that more text could turn into emphasis, code or a link.
    pub open_mark: Option<usize>,
    style: Style,
    /// Where in `text` the outermost open tag began. A mark inside it can undo it too.
    tag_start: usize,
    /// For each open tag, the style before it and what is written when it ends.
    outer: Vec<(Style, Vec<Glyph>)>,
}

pub fn code(style: Style) -> Style {
    style.fg_color(Some(AnsiColor::Cyan.into()))
}

impl Inline {
    pub fn new(style: Style) -> Self {
        Self { text: Vec::new(), open_mark: None, style, tag_start: 0, outer: Vec::new() }
    }

    /// Adds an event that was parsed from `range` of `source`, which has been made `cjk_friendly`.
    pub fn push(&mut self, event: Event, source: &str, range: Range<usize>) {
        match event {
            // Agents write `__init__.py` far more often than they make text bold with underscores.
            Event::Start(Tag::Strong) if source[range.start..].starts_with('_') => {
                self.open(self.style, glyphs("__", self.style));
                self.text.extend(glyphs("__", self.style));
            }
            Event::Start(Tag::Strong | Tag::Heading { .. }) => self.open(self.style.bold(), Vec::new()),
            Event::Start(Tag::Emphasis) => self.open(self.style.italic(), Vec::new()),
            // The address is always shown, so that a link can't pass for another.
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let address = glyphs(&format!(" ({})", without_spacers(&dest_url)), DIM);
                let is_bare = source[range.start..].starts_with('<');
                self.open(self.style.underline(), if is_bare { Vec::new() } else { address });
            }
            Event::End(TagEnd::Strong | TagEnd::Heading(_) | TagEnd::Emphasis | TagEnd::Link | TagEnd::Image) => {
                let (style, ending) = self.outer.pop().unwrap_or_default();
                self.style = style;
                self.text.extend(ending);
            }
            Event::Code(text) => self.text.extend(glyphs(&without_spacers(&text), code(self.style))),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for (c, style) in glyphs(&without_spacers(&text), self.style) {
                    let begins_word = self.text.last().is_none_or(|(last, _)| !last.is_alphanumeric());
                    if matches!(c, '*' | '`' | '[' | '<') || c == '_' && begins_word {
                        self.open_mark.get_or_insert(if self.outer.is_empty() {
                            self.text.len()
                        } else {
                            self.tag_start
                        });
                    }
                    self.text.push((c, style));
                }
            }
            _ => {}
        }
    }

    fn open(&mut self, style: Style, ending: Vec<Glyph>) {
        if self.outer.is_empty() {
            self.tag_start = self.text.len();
        }
        self.outer.push((std::mem::replace(&mut self.style, style), ending));
    }
}
