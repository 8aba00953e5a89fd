//! The table of reading programs in `programs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};

pub static PROGRAMS: LazyLock<BTreeMap<String, Program>> = LazyLock::new(|| {
    let tables: toml::Table = toml::from_str(include_str!("programs.toml")).expect("a test reads it");
    let program = |name| inherited(&tables, name).try_into().expect("a test reads it");
    tables.keys().filter(|name| !name.starts_with(' ')).map(|name| (name.clone(), program(name))).collect()
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    pub style: Style,
    /// The options that take no value. `-NUMBER` stands for `-5` and the like.
    pub flags: Options,
    /// The options that take any text, attached or as the next word.
    pub values: Options,
    /// The options that take a number, attached or as the next word.
    pub numbers: Options,
    /// The options whose value must be in the same word, as in `--color=never` and `-U3`.
    pub attached: Options,
    /// The options that take the next two words.
    pub pairs: Options,
    /// The options that name a file.
    pub files: Options,
    /// What the first operand is, unless one of the options in `scripts` gives it.
    pub script: Option<Script>,
    pub scripts: Options,
    /// The options with which the program only lists names. It then takes no script, and any number of operands.
    pub lists: Options,
    pub operands: Operands,
    /// The limit on operands.
    pub at_most: Option<usize>,
    /// How the program goes through a folder that it is given.
    pub search: Option<Search>,
    pub git: Git,
}

/// How a program tells its options from its operands.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Options come first. GNU programs also take them later, but there BSD ones take them for files.
    #[default]
    Posix,
    Permuted,
    Git,
    /// Each option is a word of its own, so `-ab` is not `-a -b`.
    Words,
    /// The operands come first, and then each option is a word of its own.
    Find,
    /// There are no options.
    Text,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Operands {
    #[default]
    None,
    Text,
    /// Names to look up on the PATH.
    Programs,
    /// The folder to enter.
    Folder,
    /// Paths of which no content is shown. With none, it is the working folder.
    Names,
    /// Paths whose content is shown. With none, it is the standard input.
    Files,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Script {
    Pattern,
    Sed,
    Jq,
    Printf,
    Date,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    Diff,
    Grep,
    Rg,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Git {
    pub prints: Option<Prints>,
    /// The options that show the lines of files, or tell something about them. Those that take no value are flags.
    pub patches: Options,
    /// The flags that replace a patch with a summary.
    pub summaries: Options,
    /// Whether it looks at the index or the working files, for which git may run configured programs.
    pub reads_files: bool,
}

/// What a git command shows that may be secret.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Prints {
    /// A patch, unless it is asked for a summary.
    Changes,
    /// The same for commits, and the content of any other object.
    Objects,
    /// A patch for each commit, if it is asked for one.
    Commits,
    /// A patch, if it is asked for one or configured to.
    Stash,
    Blame,
    /// Lines of any tracked file.
    Tracked,
    /// URLs, which may hold a password.
    Remotes,
}

#[derive(Default)]
pub struct Options(pub Vec<String>);

impl Options {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|it| it == name)
    }
}

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(from)?.split_whitespace().map(Into::into).collect()))
    }
}

/// A table with the keys of the table that its `like` names. Their lists of options are joined.
fn inherited(tables: &toml::Table, name: &str) -> toml::Table {
    let mut own = tables[name].as_table().cloned().unwrap_or_default();
    let like = own.remove("like");
    let mut all = like.as_ref().and_then(|it| it.as_str()).map(|it| inherited(tables, it)).unwrap_or_default();
    for (key, value) in own {
        match (all.get_mut(&key), value) {
            (Some(toml::Value::Table(known)), toml::Value::Table(more)) => known.extend(more),
            (Some(toml::Value::String(known)), toml::Value::String(more)) if more.starts_with('-') => {
                *known = format!("{known} {more}");
            }
            (_, value) => _ = all.insert(key, value),
        }
    }
    all
}
