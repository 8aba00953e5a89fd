//! Suggesting a commit message.

use anyhow::Result;

use super::Work;
use crate::workspace::user_command::masked;

const SUBJECT_CHARS: usize = 72;
const LISTED_COMMITS: usize = 20;

impl Work {
    /// The message of the branch's only commit if that is all there is. Otherwise `task` is the subject, and the body
    /// lists the commits.
    pub async fn suggest_message(&self, task: Option<&str>) -> Result<String> {
        let mut messages = Vec::new();
        // With no worktree, the earlier commits may well be the user's own, about something else.
        if let Some(head) = self.head.as_ref().filter(|_| self.worktree.is_some() && self.base.is_some()) {
            let log = "log --no-merges --reverse --no-show-signature --ignore-missing -z --format=%B";
            let log = self.trial.git().args(log.split(' ')).args([&format!("-{LISTED_COMMITS}"), head, "--not"]);
            let log = log.args(&self.shipped).args(["--"]).line().await?;
            messages.extend(log.split_terminator('\0').map(|message| message.trim().to_owned()));
        }
        if let [only] = &messages[..]
            && !only.is_empty()
            && !self.has_selection()
        {
            return Ok(only.clone());
        }
        let subject = task.map(subject_of).filter(|subject| !subject.is_empty());
        let subject = subject.unwrap_or_else(|| match Vec::from_iter(self.selected())[..] {
            [only] => format!("Update {}", only.path),
            _ => "Update files".into(),
        });
        let earlier = messages.iter().filter_map(|message| message.lines().next()).filter(|line| *line != subject);
        let body: String = earlier.map(|line| format!("\n* {line}")).collect();
        Ok(format!("{subject}\n{body}").trim_end().into())
    }
}

/// The first sentence of a prompt, cut between words. A commit is public, and a prompt may hold a key.
fn subject_of(task: &str) -> String {
    let (task, mut subject) = (masked(task), String::new());
    for word in task.split_whitespace() {
        if !subject.is_empty() && subject.chars().count() + word.chars().count() > SUBJECT_CHARS {
            break;
        }
        subject.extend(word.chars().take(SUBJECT_CHARS).chain([' ']));
        // A short word or one with more dots, such as "e.g.", is more likely an abbreviation.
        if word.strip_suffix('.').is_some_and(|word| word.len() > 3 && !word.contains('.')) {
            break;
        }
    }
    subject.trim_end_matches([' ', '.', ',', ':', '…']).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_one_short_sentence_with_no_key() {
        for (task, subject) in [
            ("Fix the login form. It crashes on Safari", "Fix the login form"),
            ("Handle odd input, e.g. an empty a.txt.", "Handle odd input, e.g. an empty a.txt"),
            ("로그인 폼을 고쳐주세요. 사파리에서 멈춰요", "로그인 폼을 고쳐주세요"),
            ("Use sk-0123456789abcdefghij for the tests", "Use [secret] for the tests"),
            (&"abcdefghi ".repeat(9), "abcdefghi ".repeat(7).trim_end()),
        ] {
            assert_eq!(subject_of(task), subject);
        }
    }
}
