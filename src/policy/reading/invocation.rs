//! Splits the words of a reading program into its options, scripts and operands. Anything unlisted is refused.

use std::iter::Peekable;
use std::slice::Iter;

use super::programs::{Operands, Options, PROGRAMS, Program, Script, Style};
use crate::policy::is_among;

/// The most words in a program's name, as in `git stash show`.
const MAX_NAME_WORDS: usize = 3;

type Words<'a> = Peekable<Iter<'a, String>>;

pub struct Invocation<'a> {
    pub name: &'a [String],
    pub program: &'static Program,
    /// Each option on its own, with its value.
    pub options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many of the operands come before `--`, if that is given.
    pub before_dashes: Option<usize>,
}

impl<'a> Invocation<'a> {
    pub fn of(words: &'a [String]) -> Option<Self> {
        let names = (1..=MAX_NAME_WORDS).rev().filter_map(|count| words.get(..count));
        let mut names = names.filter(|name| !name.iter().any(|word| word.contains(' ')));
        let (name, program) = names.find_map(|name| Some((name, PROGRAMS.get(&name.join(" "))?)))?;
        let mut call = Self { name, program, options: Vec::new(), operands: Vec::new(), before_dashes: None };
        let mut rest = words[name.len()..].iter().peekable();
        while let Some(word) = rest.next() {
            call.add(word, &mut rest)?;
        }
        call.check_scripts()?;
        let takes_operands = program.operands != Operands::None || call.only_lists();
        let most = if takes_operands { program.at_most.unwrap_or(usize::MAX) } else { 0 };
        (call.operands.len() <= most).then_some(call)
    }

    /// Whether one of `names`, which are separated by spaces, is given.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| is_among(name, names))
    }

    pub fn has_one_of(&self, options: &Options) -> bool {
        self.options.iter().any(|(name, _)| options.has(name))
    }

    pub fn values(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        self.options.iter().filter(|(name, _)| is_wanted(name)).filter_map(|(_, value)| *value).collect()
    }

    pub fn only_lists(&self) -> bool {
        self.has_one_of(&self.program.lists)
    }

    fn add(&mut self, word: &'a str, rest: &mut Words<'a>) -> Option<()> {
        let style = self.program.style;
        let is_option = match style {
            Style::Text => false,
            Style::Find => !self.options.is_empty() || word.starts_with(['-', '!', '(']),
            _ => word.starts_with('-') && word != "-" && self.before_dashes.is_none(),
        };
        if !is_option {
            self.operands.push(word);
            return Some(());
        }
        match style {
            Style::Posix if !self.operands.is_empty() => None,
            Style::Words | Style::Find => self.add_option(word, None, rest),
            _ if word == "--" => {
                self.before_dashes = Some(self.operands.len());
                Some(())
            }
            _ if word.starts_with("--") => match word.split_once('=') {
                Some((name, value)) => self.add_option(name, Some(value), rest),
                None => self.add_option(word, None, rest),
            },
            _ if self.program.flags.has("-NUMBER") && word[1..].bytes().all(|byte| byte.is_ascii_digit()) => {
                self.options.push((word.into(), None));
                Some(())
            }
            _ => self.add_letters(&word[1..], rest),
        }
    }

    /// Adds a cluster such as `rnA3`, in which the first letter that takes a value takes all that follows it.
    fn add_letters(&mut self, letters: &'a str, rest: &mut Words<'a>) -> Option<()> {
        for (at, letter) in letters.char_indices() {
            let (name, after) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if !after.is_empty() && (self.takes_next_word(&name) || self.program.attached.has(&name)) {
                // Ripgrep drops the `=` of `-g=a`, and other programs keep it.
                let is_clear = !after.starts_with('=') || self.program.style == Style::Posix;
                return self.add_option(&name, Some(after), rest).filter(|()| is_clear);
            }
            self.add_option(&name, None, rest)?;
        }
        Some(())
    }

    fn add_option(&mut self, name: &str, attached: Option<&'a str>, rest: &mut Words<'a>) -> Option<()> {
        let Program { style, flags, numbers, pairs, scripts, git, .. } = self.program;
        let is_git_flag = git.patches.has(name) && !self.takes_next_word(name) || git.summaries.has(name);
        let is_flag = name != "-NUMBER" && flags.has(name) || is_git_flag;
        // A value that looks like an option may be one to a program that goes through its words twice, as git does.
        let is_value = |word: &&String| {
            !word.starts_with('-') || is_number(word) || *style == Style::Find || scripts.has(name) && *word != "--"
        };
        let value = match attached {
            Some(_) if !self.takes_next_word(name) && !self.program.attached.has(name) => return None,
            Some(value) => Some(value),
            None if pairs.has(name) => rest.next_if(is_value).and(rest.next_if(is_value)).map(|_| None)?,
            None if self.takes_next_word(name) && (rest.peek().is_some() || !is_flag) => {
                Some(rest.next_if(is_value)?.as_str())
            }
            None => is_flag.then_some(None)?,
        };
        (!numbers.has(name) || value.is_some_and(is_number)).then(|| self.options.push((name.into(), value)))
    }

    fn takes_next_word(&self, name: &str) -> bool {
        let Program { values, numbers, files, scripts, .. } = self.program;
        [values, numbers, files, scripts].iter().any(|options| options.has(name))
    }

    /// Takes the script out of the operands, if it is there, and checks that every script only prints.
    fn check_scripts(&mut self) -> Option<()> {
        let Some(kind) = self.program.script.filter(|_| !self.only_lists()) else { return Some(()) };
        let mut scripts = self.values(|name| self.program.scripts.has(name));
        if scripts.is_empty() && !self.operands.is_empty() {
            // After `git grep -- PATTERN`, an operand may still be a revision.
            (self.program.style != Style::Git || self.before_dashes != Some(0)).then_some(())?;
            scripts.push(self.operands.remove(0));
            self.before_dashes = self.before_dashes.map(|count| count.saturating_sub(1));
        }
        let is_complete = !scripts.is_empty() || kind == Script::Date;
        (is_complete && scripts.iter().all(|script| kind.only_prints(script))).then_some(())
    }
}

fn is_number(word: &str) -> bool {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}
