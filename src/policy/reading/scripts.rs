//! Recognizes the small programs that a reading command is given, such as a sed script, if they can only print.

use std::sync::LazyLock;

use regex::Regex;

use super::programs::Script;

/// Commands that print, skip or replace, each with its addresses. Others, and other flags, can write or run something.
static SED: LazyLock<Regex> = LazyLock::new(|| {
    // GNU and BSD sed disagree about a delimiter or a backslash in brackets, so neither may be there.
    let pattern = |end| format!(r"(?:[^{end}\\\[\n]|\\[^\n]|\[(?:\[:[a-z]+:\]|[^{end}\\\[\]\n])+\])*");
    let replace = |end| format!(r"s[{end}]{}[{end}](?:[^{end}\\\n]|\\[^\n])*[{end}][gpI0-9]*", pattern(end));
    let address = format!(r"(?:\+?[0-9]+|\$|/{}/)", pattern('/'));
    let command = format!("(?:{address}(?:,{address})?)? *!?(?:[pqd=]|{})", ['/', '|', '#'].map(replace).join("|"));
    compiled(&format!("^ *{command}(?: *; *{command})*[ ;]*$"))
});
/// The words by which jq reads the environment, which holds the agent's keys, or another file. After a dot they are keys.
static JQ_REACHES_OUT: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"(?:^|[^.A-Za-z_])(?:env|ENV|import|include|modulemeta)(?:$|[^A-Za-z0-9_])"));
/// A shell's printf sets a variable for `-v` and `%n`, and in zsh for a number.
static PRINTF: LazyLock<Regex> = LazyLock::new(|| compiled(r"^(?:[^%\\]|\\[nrt\\]|%%|%-?[0-9.]*s)*$"));

impl Script {
    pub fn only_prints(self, script: &str) -> bool {
        match self {
            Self::Pattern => true,
            // In `[^]`, the bracket is a member and not the end.
            Self::Sed => SED.is_match(script) && !script.contains("[^]"),
            Self::Jq => !JQ_REACHES_OUT.is_match(script),
            Self::Printf => PRINTF.is_match(script) && !script.starts_with('-'),
            // Any other operand sets the clock.
            Self::Date => script.starts_with('+'),
        }
    }
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test uses it")
}
