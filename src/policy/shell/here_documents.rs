//! Finds where Bash ends a here-document whose text is only data. The grammar ends some earlier or later than Bash.

use std::ops::Range;

/// Where the parts of a here-document are in its line.
pub struct HereDocument {
    pub body: Range<usize>,
    /// Where the closing delimiter ends.
    pub end: usize,
}

impl HereDocument {
    /// The document whose `<<` is at `start`. None if the shell would expand something in it, or if it is unusual.
    pub fn at(text: &str, start: usize) -> Option<Self> {
        let (first_line, rest) = text.get(start..)?.split_once('\n')?;
        let opening = first_line.strip_prefix("<<")?;
        let (opening, tabs) = opening.strip_prefix('-').map_or((opening, &[][..]), |it| (it, &['\t'][..]));
        let (word, after) =
            opening.trim_start_matches(' ').split_once(' ').unwrap_or((opening.trim_start_matches(' '), ""));
        let unquoted = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
        let quoted = unquoted('\'').or(unquoted('"'));
        let delimiter = quoted.unwrap_or(word);
        let is_plain = !delimiter.is_empty() && delimiter.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if !is_plain || after.contains("<<") || after.contains(['\\', '#']) {
            return None;
        }
        let body_start = text.len() - rest.len();
        let mut at = body_start;
        for line in rest.split('\n') {
            // In a substitution, Bash also ends the document at a line that only begins with the delimiter.
            if line.trim_start().starts_with(delimiter) {
                let is_data = quoted.is_some() || !text[body_start..at].contains(['$', '`', '\\']);
                let document = Self { body: body_start..at, end: at + line.len() };
                return (is_data && line.trim_start_matches(tabs) == delimiter).then_some(document);
            }
            at += line.len() + 1;
        }
        None
    }
}

/// The value of the substitution at `range`, if it is `$(cat <<'END' …)` and nothing else.
pub fn literal_substitution(text: &str, range: Range<usize>) -> Option<&str> {
    let opening = text.get(range.clone())?.strip_prefix("$(cat ")?.split('\n').next()?;
    let delimiter = opening.strip_prefix("<<")?.trim_start_matches(' ');
    let document = HereDocument::at(text, range.start + "$(cat ".len())?;
    let (body, closing) = (&text[document.body], text.get(document.end..range.end)?);
    let is_alone = !delimiter.contains([' ', '-']) && closing.trim_start_matches([' ', '\t', '\n']) == ")";
    (is_alone && is_safe_in_old_bash(body, &text[range.end..])).then(|| body.trim_end_matches('\n'))
}

/// The Bash of macOS finds the end of a substitution by counting parentheses and quotes, even those in the document.
fn is_safe_in_old_bash(body: &str, after: &str) -> bool {
    let may_end_late = body.contains(['\'', '"', '`', '\\', '(']) && after.contains(')');
    let (mut open, mut previous) = (0, ' ');
    let early_end = body.char_indices().find(|&(_, c)| {
        let is_unmatched = c == ')' && open == 0;
        match c {
            '(' if previous != '\\' => open += 1,
            ')' if open > 0 => open -= 1,
            // After these, a `)` may count although its `(` did not.
            '\'' | '"' | '`' | '\\' | '\n' => open = 0,
            _ => {}
        }
        previous = c;
        is_unmatched
    });
    !may_end_late && early_end.is_none_or(|(at, _)| !body[at..].contains(['"', '$', '`']))
}
