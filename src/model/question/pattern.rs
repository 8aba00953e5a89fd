//! Matching an answer against an agent's `pattern`, which is a JavaScript regular expression, with bounded work.

use fancy_regex::RegexBuilder;

const MAX_PATTERN_BYTES: usize = 2 << 10;
const MAX_TEXT_BYTES: usize = 8 << 10;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_BACKTRACKS: usize = 20_000;
const WORD: &str = "[0-9A-Za-z_]";

/// A pattern that is invalid or too costly allows any text. Otherwise its form could never be answered.
pub fn allows(pattern: &str, text: &str) -> bool {
    if pattern.len() > MAX_PATTERN_BYTES || text.len() > MAX_TEXT_BYTES {
        return true;
    }
    let regex = RegexBuilder::new(&translated(pattern))
        .backtrack_limit(MAX_BACKTRACKS)
        .delegate_size_limit(MAX_COMPILED_BYTES)
        .build();
    regex.and_then(|regex| regex.is_match(text)).unwrap_or(true)
}

/// In JavaScript `\d`, `\w` and `\b` know only ASCII, and a class has no nested classes or set operators.
fn translated(pattern: &str) -> String {
    let literal = |c: char| format!(r"\x{:X}", u32::from(c));
    let (mut rust, mut chars, mut is_in_class) = (String::new(), pattern.chars(), false);
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('d') => rust += "[0-9]",
                Some('D') => rust += "[^0-9]",
                Some('w') => rust += WORD,
                Some('W') => rust += "[^0-9A-Za-z_]",
                Some('b') if !is_in_class => rust += &format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))"),
                Some('B') => rust += &format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))"),
                Some(plain @ ('<' | '>' | '-' | '[')) => rust += &literal(plain),
                escaped => rust.extend(Some(c).into_iter().chain(escaped)),
            },
            '[' | '&' | '~' if is_in_class => rust += &literal(c),
            '-' if is_in_class && ["-", "[", "[^"].iter().any(|end| rust.ends_with(end)) => rust += &literal(c),
            '{' if chars.as_str().starts_with(',') => rust += r"\{",
            _ => {
                is_in_class = c == '[' || is_in_class && c != ']';
                rust.push(c);
            }
        }
    }
    rust
}

#[cfg(test)]
mod tests {
    use super::allows;

    #[test]
    fn a_pattern_means_what_it_does_in_javascript() {
        for (pattern, good, bad) in [
            (r"\d{3}", "a123", "１２３"),
            (r"^[\w.-]+$", "a_1.-", "한글"),
            (r"^(?=.*\d)(?!.*\s).{4,}$", "abc1", "abcd"),
            (r"^[[&]\/$", "[/", "a/"),
            (r"^[\uAC00-\uD7A3]+$", "한글", "한글\n"),
            (r"^\S+ \<\S+\>$", "a <b>", "a b"),
            (r"\bfoo\b", "foo는", "food"),
            ("^[+--]+$", ",+", "a"),
            (r"^[\--9]+$", "5-.", "a"),
            (r"^[\[-a]+$", "_", "-"),
            ("^[--9]+$", "5-.", "a"),
            ("^a{,3}$", "a{,3}", "aa"),
            ("^(a+)+$", "aaa", &format!("{}!", "a".repeat(5000))),
        ] {
            assert!(allows(pattern, good) && !allows(pattern, bad), "{pattern}");
        }
    }

    #[test]
    fn what_cannot_be_checked_is_left_to_the_agent() {
        assert!(allows("(", "a"));
        assert!(allows(r"^((?=a)a+)+\1$", &format!("{}!", "a".repeat(100))));
    }
}
