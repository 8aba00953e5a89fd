//! The readable part of a branch's name, from the first words of a task.
//!
//! A branch may be pushed for all to see, and a prompt may hold a key. So only what reads as a plain word is used.

use jiff::Timestamp;
use unicode_normalization::UnicodeNormalization;

use crate::platform;

const MAX_WORDS: usize = 6;
const MAX_CHARS: usize = 40;
/// A longer run of ASCII letters is more likely a key than a word.
const MAX_WORD_LETTERS: usize = 15;
/// What follows a word that contains one of these may be a secret that reads as a word.
const SECRET_LEADS: [&str; 14] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "key",
    "bearer",
    "credential",
    "비밀",
    "비번",
    "암호",
    "패스워드",
    "토큰",
];
/// These are too short to look for inside other words.
const SHORT_SECRET_LEADS: [&str; 7] = ["pw", "pwd", "pass", "pin", "otp", "키", "키는"];
/// A name that was cut short doesn't end in one of these.
const JOINING_WORDS: [&str; 14] =
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "that", "the", "to", "with"];

/// With no task, or none with a plain word, the topic is the agent and today's date.
pub fn of(task: Option<&str>, agent: &str) -> String {
    task.and_then(from_task).unwrap_or_else(|| {
        let agent = Vec::from_iter(agent.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()));
        let today = Timestamp::now().to_zoned_datetime(platform::local_zone()).date().to_string();
        Vec::from_iter(agent.into_iter().take(3).chain([today.as_str()])).join("-").to_lowercase()
    })
}

fn from_task(task: &str) -> Option<String> {
    let line: String = task.lines().find(|line| !line.trim().is_empty())?.nfc().take(1000).collect();
    let mut words = Vec::new();
    for token in line.split_whitespace() {
        // Quoted text is a literal value, which may be anything.
        if token.starts_with(['"', '\'', '“', '‘']) {
            break;
        }
        words.extend(plain_words(token).into_iter().flatten());
        let token = token.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        if SECRET_LEADS.iter().any(|lead| token.contains(lead)) || SHORT_SECRET_LEADS.contains(&token.as_str()) {
            break;
        }
    }
    words.truncate(MAX_WORDS);
    while words.len() > 1 && words.join("-").chars().count() > MAX_CHARS
        || words.last().is_some_and(|last| JOINING_WORDS.contains(&last.as_str()))
    {
        words.pop();
    }
    (!words.is_empty()).then(|| words.join("-").chars().take(MAX_CHARS).collect())
}

/// The words in a run of text without spaces, such as `login.ts`. Gives `None` unless all of it is plain.
fn plain_words(token: &str) -> Option<Vec<String>> {
    let is_number = |digits: &str| (1..=6).contains(&digits.len()) && digits.bytes().all(|it| it.is_ascii_digit());
    if let Some(issue) = token.trim_end_matches([':', ',', '.']).strip_prefix('#').filter(|it| is_number(it)) {
        return Some(vec![issue.into()]);
    }
    let token = token.trim_matches(|c: char| !c.is_alphanumeric()).replace(['\'', '’'], "");
    let words = Vec::from_iter(token.split(['-', '_', '.', '/', '`', '、', '。', '，']).filter(|it| !it.is_empty()));
    (words.len() <= 3 && words.iter().all(|word| is_plain(word)))
        .then(|| words.into_iter().map(str::to_lowercase).collect())
}

fn is_plain(word: &str) -> bool {
    let ascii = word.chars().filter(char::is_ascii).count();
    let humps =
        word.as_bytes().windows(2).filter(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase()).count();
    // Digits are left to short names such as `v2`, `e2e` and `404`.
    let longest = if word.contains(char::is_numeric) { 3 } else { MAX_WORD_LETTERS };
    word.chars().all(char::is_alphanumeric) && ascii <= longest && humps <= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_has_the_first_plain_words_and_no_secret() {
        for (task, topic) in [
            ("\n Fix the login form.\nIt breaks on Safari", "fix-the-login-form"),
            ("Add a dark mode to the settings screen", "add-a-dark-mode"),
            ("Fix #1234: `useEffect` doesn't run in login.ts", "fix-1234-useeffect-doesnt-run"),
            ("로그인 폼의 API를 v2로 고쳐 줘", "로그인-폼의-api를-v2로-고쳐-줘"),
            ("\u{1112}\u{1161}\u{11ab} 줄", "한-줄"),
            ("Use sk-abcdefghijklmnopqrst or ghp_a1B2c3D4e5 here", "use-or-here"),
            ("Log in as me@example.com with hunter2", "log-in-as"),
            ("Clone https://me:swordfish@example.com/app now", "clone-now"),
            ("Set DB_PASSWORD=swordfish and retry", "set"),
            ("The password is swordfish", "the-password"),
            ("비밀번호는 swordfish 입니다", "비밀번호는"),
            ("Sign in as \"open sesame\"", "sign-in-as"),
            ("Try abcd-efgh-ijkl-mnop or 482913", "try-or"),
            ("../..//.lock @{ ~^:?*", "lock"),
        ] {
            assert_eq!(from_task(task).as_deref(), Some(topic), "{task}");
        }
        assert_eq!([from_task("🙂 !!"), from_task(""), from_task("AKIAIOSFODNN7EXAMPLE")], [None, None, None]);
        assert_eq!(from_task(&"長".repeat(500)).map(|topic| topic.chars().count()), Some(MAX_CHARS));
    }
}
