//! Reading an agent's Markdown, with the emphasis that CommonMark misses in Chinese, Japanese and Korean.
//!
//! CommonMark doesn't close `**` between punctuation and a letter, as in `**결제(PG)**는`, since it expects a space
//! after the word. `pulldown-cmark` has no option for that. So [`cjk_friendly`] hides such punctuation behind a
//! character that counts as a letter, and [`without_spacers`] takes that out of what was parsed.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthChar;

/// Unicode reserves this noncharacter for a program's own use.
const SPACER: char = '\u{fdd0}';

pub fn cjk_friendly(source: &str) -> String {
    // A backslash must stay next to the asterisk that it escapes.
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '\\';
    let (mut spaced, mut rest) = (String::with_capacity(source.len()), source);
    while let Some(start) = rest.find('*') {
        let after = rest[start..].trim_start_matches('*');
        let sides = rest[..start].chars().next_back().zip(after.chars().next());
        let sides = sides.filter(|(left, right)| left.width() == Some(2) || right.width() == Some(2));
        spaced += &rest[..start];
        spaced.extend(sides.filter(|(left, right)| is_punctuation(*left) && right.is_alphanumeric()).map(|_| SPACER));
        spaced += &rest[start..rest.len() - after.len()];
        spaced.extend(sides.filter(|(left, right)| left.is_alphanumeric() && is_punctuation(*right)).map(|_| SPACER));
        rest = after;
    }
    spaced + rest
}

pub fn without_spacers(parsed: &str) -> String {
    parsed.replace(SPACER, "")
}

/// The text that a reader sees, with a line for each block.
pub fn plain_text(markdown: &str) -> String {
    let (source, mut text) = (cjk_friendly(markdown), String::new());
    for (event, range) in
        Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter()
    {
        match event {
            Event::Text(part) | Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => text += &part,
            // Agents write `__init__.py` far more often than they make text bold with underscores.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source[range.start..].starts_with('_') => {
                text += "__"
            }
            Event::End(TagEnd::TableCell) => text.push(' '),
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link | TagEnd::Image) => {}
            Event::End(_) | Event::Start(Tag::List(_)) | Event::SoftBreak | Event::HardBreak => text.push('\n'),
            _ => {}
        }
    }
    without_spacers(&text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn marks_are_left_out_also_beside_korean() {
        for (markdown, expected) in [
            (r#"**결제(PG)**는 이제**"장바구니"**를 *`a`*로"#, r#"결제(PG)는 이제"장바구니"를 a로"#),
            ("**終わり。**next (**중요**)", "終わり。next (중요)"),
            (r"`(*가)` \*가 2*3 **a.**b __init__.py", "(*가) *가 2*3 **a.**b __init__.py"),
            ("# Title\n- [x] [a](http://b)\n\n|c|d|\n|-|-|", "Title\n\na\n\nc d"),
        ] {
            assert_eq!(super::plain_text(markdown).trim_end(), expected);
        }
    }
}
