//! Divides the user's arguments between Codex's interface and its server. With `--remote`, the interface refuses some
//! of them and doesn't pass others on.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::{Map, Value};

/// The subcommands that open no conversation. Any other first word is a prompt, `resume` or `fork`.
const COMMANDS: &str = "a agents app app-server apply archive cloud cloud-tasks completion debug delete doctor e exec \
    exec-server execpolicy features help login logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue \
    remote-control responses-api-proxy review sandbox stdio-to-uds unarchive update";
/// The options that take a value, with their short forms.
const VALUED: [(&str, Option<u8>); 13] = [
    ("--config", Some(b'c')),
    ("--image", Some(b'i')),
    ("--model", Some(b'm')),
    ("--profile", Some(b'p')),
    ("--sandbox", Some(b's')),
    ("--cd", Some(b'C')),
    ("--ask-for-approval", Some(b'a')),
    ("--add-dir", None),
    ("--enable", None),
    ("--disable", None),
    ("--local-provider", None),
    ("--remote", None),
    ("--remote-auth-token-env", None),
];
/// The settings that a remote interface refuses when it resumes, each with the parameter that sets it for a thread.
const PERMISSIONS: [(&str, &str); 4] = [
    ("sandbox_mode", "sandbox"),
    ("approval_policy", "approvalPolicy"),
    ("approvals_reviewer", "approvalsReviewer"),
    ("default_permissions", "permissions"),
];

enum Argument {
    /// An option by its long name, and its value.
    Valued(&'static str, OsString),
    /// Any other option.
    Flag(OsString),
    Word(OsString),
    /// `--`, or an argument after it.
    Literal(OsString),
}

fn split(args: &[OsString]) -> Vec<Argument> {
    let is_option = |arg: &OsStr| arg.as_bytes().starts_with(b"-") && arg.len() > 1;
    let (mut args, mut found) = (args.iter().peekable(), Vec::new());
    while let Some(arg) = args.next() {
        if arg == "--" {
            found.extend([arg].into_iter().chain(args).cloned().map(Argument::Literal));
            break;
        }
        match valued(arg.as_bytes()) {
            Some((name, Some(value))) => found.push(Argument::Valued(name, OsStr::from_bytes(value).into())),
            Some((name, None)) if args.peek().is_some_and(|next| !is_option(next)) => {
                while let Some(value) = args.next_if(|next| !is_option(next)) {
                    found.push(Argument::Valued(name, value.clone()));
                    if name != "--image" {
                        break;
                    }
                }
            }
            _ if is_option(arg) => found.push(Argument::Flag(arg.clone())),
            _ => found.push(Argument::Word(arg.clone())),
        }
    }
    found
}

/// The long name of an option that takes a value, and the value if it is in the same argument.
fn valued(arg: &[u8]) -> Option<(&'static str, Option<&[u8]>)> {
    VALUED.into_iter().find_map(|(name, letter)| {
        let after_letter = letter.and_then(|letter| arg.strip_prefix(&[b'-', letter]));
        match after_letter.or_else(|| arg.strip_prefix(name.as_bytes()))? {
            [] => Some((name, None)),
            [b'=', value @ ..] => Some((name, Some(value))),
            value => after_letter.map(|_| (name, Some(value))),
        }
    })
}

fn first_word(args: &[Argument]) -> Option<&str> {
    args.iter().find_map(|arg| if let Argument::Word(word) = arg { Some(word) } else { None })?.to_str()
}

/// Whether these arguments open Codex's interactive interface on this computer.
pub fn is_interactive(args: &[OsString]) -> bool {
    let args = split(args);
    let is_excluded = |arg: &Argument| match arg {
        Argument::Valued(name, _) => *name == "--remote",
        Argument::Flag(flag) => ["-h", "--help", "-V", "--version"].iter().any(|it| flag == it),
        _ => false,
    };
    !args.iter().any(is_excluded) && first_word(&args).is_none_or(|word| COMMANDS.split(' ').all(|it| it != word))
}

/// Codex refuses to make a worktree if its server is remote.
pub fn makes_worktree(args: &[OsString]) -> bool {
    split(args).iter().any(|arg| matches!(arg, Argument::Flag(flag) if flag == "--worktree"))
}

#[derive(Debug, Default)]
pub struct Arguments {
    pub interface: Vec<OsString>,
    pub cwd: PathBuf,
    /// Each `key=value` of `-c`, `--enable` and `--disable`, for the server.
    pub overrides: Vec<String>,
    pub profile: Option<String>,
    /// The folders of `--add-dir`.
    pub more_folders: Vec<PathBuf>,
    /// The thread parameters that stand for options which the interface would have refused.
    pub permissions: Map<String, Value>,
    /// Whether any option chooses the sandbox.
    pub names_sandbox: bool,
    pub is_oss: bool,
}

impl Arguments {
    /// `conversation` is a thread to resume.
    pub fn new(args: &[OsString], cwd: &Path, conversation: Option<&str>) -> anyhow::Result<Self> {
        let has_worktree = makes_worktree(args);
        let mut args = split(args);
        let mut resumes = matches!(first_word(&args), Some("resume" | "fork"));
        if let Some(id) = conversation {
            ensure!(!resumes, "`--session` already says what to resume. Leave out `resume` or `fork`.");
            ensure!(!has_worktree, "`--session` goes on in the session's own folder. Leave out `--worktree`.");
            args.splice(..0, ["resume", id].map(|word| Argument::Word(word.into())));
            resumes = true;
        }
        let mut this = Self { cwd: cwd.into(), ..Self::default() };
        for arg in args {
            let permissions = permissions_in(&arg);
            this.names_sandbox |= permissions.iter().any(|(name, _)| ["sandbox", "permissions"].contains(name));
            let is_refused = resumes && !permissions.is_empty();
            if is_refused {
                this.permissions.extend(permissions.into_iter().map(|(name, value)| (name.into(), value)));
            }
            let passed = this.take(arg);
            this.interface.extend(passed.filter(|_| !is_refused));
        }
        this.cwd = this.cwd.canonicalize().unwrap_or(this.cwd);
        for folder in &mut this.more_folders {
            let path = this.cwd.join(&folder);
            *folder = path.canonicalize().unwrap_or(path);
        }
        // Without a folder, a remote interface never asks whether to trust it, and `resume` lists every folder's threads.
        this.interface.insert(0, joined("--cd", this.cwd.as_os_str()));
        Ok(this)
    }

    /// Notes what the server must know of an argument, and returns it if the interface takes it.
    fn take(&mut self, arg: Argument) -> Option<OsString> {
        let (name, value) = match arg {
            Argument::Valued(name, value) => (name, value),
            Argument::Flag(flag) => {
                self.is_oss |= flag == "--oss";
                return (flag != "--no-daemon").then_some(flag);
            }
            Argument::Word(word) | Argument::Literal(word) => return Some(word),
        };
        let text = value.to_string_lossy();
        match name {
            "--cd" => self.cwd.push(&value),
            "--add-dir" => self.more_folders.push((&value).into()),
            "--profile" => self.profile = Some(text.to_string()),
            "--config" => self.overrides.push(text.to_string()),
            "--enable" | "--disable" => self.overrides.push(format!("features.{text}={}", name == "--enable")),
            _ => {}
        }
        let is_about_folders =
            ["--cd", "--add-dir"].contains(&name) || name == "--config" && text.starts_with("sandbox_workspace_write");
        (!is_about_folders).then(|| joined(name, &value))
    }
}

/// With its value in the same argument, `--image` can't take the words that follow it.
fn joined(name: &str, value: &OsStr) -> OsString {
    [name.as_ref(), value].join(OsStr::new("="))
}

fn permissions_in(arg: &Argument) -> Vec<(&'static str, Value)> {
    match arg {
        Argument::Valued("--sandbox", mode) => vec![("sandbox", mode.to_string_lossy().into())],
        Argument::Valued("--ask-for-approval", policy) => vec![("approvalPolicy", policy.to_string_lossy().into())],
        Argument::Valued("--config", setting) => {
            let (key, value) = read_override(&setting.to_string_lossy());
            PERMISSIONS.iter().filter(|(it, _)| *it == key).map(|(_, name)| (*name, value.clone())).collect()
        }
        Argument::Flag(flag) if flag == "--yolo" || flag == "--dangerously-bypass-approvals-and-sandbox" => {
            vec![("sandbox", "danger-full-access".into()), ("approvalPolicy", "never".into())]
        }
        Argument::Flag(flag) if flag == "--approve-for-me" => vec![
            ("sandbox", "workspace-write".into()),
            ("approvalPolicy", "on-request".into()),
            ("approvalsReviewer", "auto_review".into()),
        ],
        _ => Vec::new(),
    }
}

/// Reads `key=value` as Codex does: the value is TOML, or else plain text.
pub fn read_override(setting: &str) -> (String, Value) {
    let (key, text) = setting.split_once('=').unwrap_or((setting, ""));
    let parsed = text.trim().parse::<toml::Value>().ok().and_then(|value| serde_json::to_value(value).ok());
    (key.trim().into(), parsed.unwrap_or_else(|| text.trim().trim_matches(['"', '\'']).into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(OsString::from).collect()
    }

    fn divide(line: &str, conversation: Option<&str>) -> anyhow::Result<Arguments> {
        Arguments::new(&words(line), Path::new("/no/app"), conversation)
    }

    #[test]
    fn only_a_conversation_is_interactive() {
        for line in ["", "hello", "resume --last", "fork", "-m exec", "-i a.png review", "-- exec", "resume login"] {
            assert!(is_interactive(&words(line)), "{line}");
        }
        for line in ["exec hi", "-c a=b login", "-mo3 e hi", "resume -h", "-V", "--remote=ws://x", "--search mcp list"]
        {
            assert!(!is_interactive(&words(line)), "{line}");
        }
    }

    #[test]
    fn the_interface_gets_what_it_takes_with_a_remote_server() {
        for (line, conversation, expected) in [
            ("", None, "--cd=/no/app"),
            ("-C web -s read-only --no-daemon hi", None, "--cd=/no/app/web --sandbox=read-only hi"),
            ("-i a b --add-dir /x hi", None, "--cd=/no/app --image=a --image=b hi"),
            ("resume --last --yolo -c=a=b", None, "--cd=/no/app resume --last --config=a=b"),
            ("-anever -mo3 -- -s", Some("id"), "--cd=/no/app resume id --model=o3 -- -s"),
            ("--new-flag -m", None, "--cd=/no/app --new-flag -m"),
        ] {
            assert_eq!(divide(line, conversation).unwrap().interface, words(expected), "{line}");
        }
    }

    #[test]
    fn the_server_gets_the_rest() {
        let args =
            divide("fork -s read-only -c approval_policy=never --disable goals -p work --add-dir x", None).unwrap();
        assert_eq!(Value::from(args.permissions), json!({"sandbox": "read-only", "approvalPolicy": "never"}));
        assert_eq!(args.overrides, ["approval_policy=never", "features.goals=false"]);
        assert_eq!((args.profile.as_deref(), args.more_folders), (Some("work"), vec!["/no/app/x".into()]));
    }

    #[test]
    fn what_cannot_be_followed_is_refused() {
        assert!(makes_worktree(&words("hi --worktree")) && !makes_worktree(&words("-- --worktree")));
        assert!(divide("--worktree", Some("id")).unwrap_err().to_string().contains("--worktree"));
        assert!(divide("resume --last", Some("id")).unwrap_err().to_string().contains("--session"));
    }
}
