//! Telling a person's keys from what a terminal sends by itself.

use std::sync::LazyLock;

use regex::bytes::Regex;

const FOCUS_LOST: &[u8] = b"\x1b[O";
const FOCUS_GAINED: &[u8] = b"\x1b[I";
const MOUSE: &[u8] = b"\x1b[<";

/// Reports of the focus and the mouse, and answers to a program's queries about the cursor, colours and features.
static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\x1b\[(?:[IO]|<[\d;]*[Mm]|[?>][\d;]*\$?[a-zR]|[\d;]+(?:\$y|[Rnt]))|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)")
        .expect("the pattern is valid")
});

#[derive(Debug, PartialEq)]
pub struct Input {
    pub has_keys: bool,
    /// What the input says of whether a person is at the terminal.
    pub is_present: Option<bool>,
}

impl Input {
    pub fn of(bytes: &[u8]) -> Self {
        let (mut reported, mut is_present) = (0, None);
        for report in REPORT.find_iter(bytes).map(|report| report.as_bytes()) {
            reported += report.len();
            if report == FOCUS_LOST || report == FOCUS_GAINED || report.starts_with(MOUSE) {
                is_present = Some(report != FOCUS_LOST);
            }
        }
        let has_keys = reported < bytes.len();
        Self { has_keys, is_present: is_present.or(has_keys.then_some(true)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_person_counts_as_being_there() {
        let keys = ["a", "한", "\r", "\x1b", "\x1b[A", "\x1bOP", "\x1b[97;5u", "\x1b[200~x\x1b[201~", "\x1b[12;1Rx"];
        let answers =
            ["\x1b[12;1R", "\x1b[?62;4c", "\x1b[?1u", "\x1b[?2026;2$y", "\x1b]11;rgb:0/0/0\x07", "\x1bP>|x\x1b\\"];
        let cases = [
            (&keys[..], true, Some(true)),
            (&answers, false, None),
            (&["\x1b[I", "\x1b[<64;3;4M", "\x1b[O\x1b[I"], false, Some(true)),
            (&["\x1b[O", "\x1b[I\x1b[O"], false, Some(false)),
        ];
        for (inputs, has_keys, is_present) in cases {
            for input in inputs {
                assert_eq!(Input::of(input.as_bytes()), Input { has_keys, is_present }, "{input:?}");
            }
        }
    }
}
