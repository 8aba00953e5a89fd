//! A command that an agent has left running, as a tree of processes.

use std::path::Path;
use std::time::Duration;

use crate::platform::{self, ProcessIdentity, ProcessInfo, Signal};

/// How long a command has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// Programs with which agents wrap a command. Their arguments are mostly the agent's own setup.
const WRAPPERS: [&str; 8] = ["sh", "bash", "zsh", "dash", "fish", "bwrap", "codex-linux-sandbox", "sandbox-exec"];
/// A longer argument could be a key.
const PLAIN_WORD_BYTES: usize = 15;

pub struct LeftCommand {
    /// Never empty. A parent comes before its children.
    processes: Vec<ProcessIdentity>,
    /// Its parent is not one of the agent's processes.
    pub is_orphan: bool,
}

impl LeftCommand {
    /// The commands among a family's `members`, oldest first. `baseline` is the agent as it was before its first prompt.
    ///
    /// Agents give a command a process session of its own. A tool server or a language server stays in the agent's, even
    /// if it gets its own process group.
    pub(super) fn among(members: &[ProcessInfo], baseline: &[ProcessInfo]) -> Vec<Self> {
        let is_orphan = |process: &ProcessInfo| has_outlived_its_parent(process, members, baseline);
        let is_apart = |process: &ProcessInfo| baseline.iter().all(|old| old.session != process.session);
        let is_new = |process: &&ProcessInfo| baseline.iter().all(|old| !old.identity.is(process.identity));
        let mut rest: Vec<_> = members.iter().filter(is_new).collect();
        rest.sort_by_key(|process| (process.identity.started, process.identity.pid));
        let mut commands = Vec::new();
        loop {
            let is_top = |process: &&ProcessInfo| {
                let has_parent =
                    |it: &&ProcessInfo| Some(it.identity.pid) == process.parent && (is_apart(it) || is_orphan(it));
                (is_apart(process) || is_orphan(process)) && !rest.iter().any(has_parent)
            };
            let Some(top) = rest.iter().position(is_top).map(|index| rest.remove(index)) else { return commands };
            // The parts of a pipeline whose shell has ended have only their process group in common.
            let mut tree = vec![top];
            let mut next = 0;
            while let Some(&parent) = tree.get(next) {
                let is_part = |it: &mut &ProcessInfo| {
                    it.parent == Some(parent.identity.pid) || is_apart(it) && it.group == parent.group
                };
                tree.extend(rest.extract_if(.., is_part));
                next += 1;
            }
            commands.push(Self { processes: tree.iter().map(|it| it.identity).collect(), is_orphan: is_orphan(top) });
        }
    }

    pub fn first(&self) -> ProcessIdentity {
        self.processes[0]
    }

    pub fn includes(&self, process: ProcessIdentity) -> bool {
        self.processes.iter().any(|it| it.is(process))
    }

    /// The start of the command line of its first program that is no wrapper.
    pub fn title(&self) -> String {
        let mut titles = self.processes.iter().filter_map(|process| title_of(&platform::command_line(process.pid)));
        let is_wrapper = |title: &String| title.split(' ').next().is_some_and(|program| WRAPPERS.contains(&program));
        let shown = titles.clone().find(|title| !is_wrapper(title)).or_else(|| titles.next());
        shown.unwrap_or_else(|| format!("pid {}", self.first().pid))
    }

    /// Sends SIGTERM to its processes, and later SIGKILL to those that are left.
    pub fn end(self) {
        self.processes.iter().for_each(|&process| platform::signal(process, Signal::SIGTERM));
        tokio::spawn(async move {
            tokio::time::sleep(GRACE).await;
            let is_left = |process: &ProcessIdentity| platform::identify(process.pid).is_some_and(|it| it.is(*process));
            self.processes.into_iter().filter(is_left).for_each(|process| platform::signal(process, Signal::SIGKILL));
        });
    }
}

/// `process` must be newer than `baseline`. In a fence, an orphan is adopted by the fence's own first process.
pub(super) fn has_outlived_its_parent(
    process: &ProcessInfo,
    members: &[ProcessInfo],
    baseline: &[ProcessInfo],
) -> bool {
    let is_parent = |it: &ProcessInfo| Some(it.identity.pid) == process.parent;
    !members.iter().any(is_parent) || baseline.iter().any(|it| is_parent(it) && it.name == "bwrap")
}

/// A shell has expanded the arguments, so they may hold secrets that the agent never showed and that no mask knows. Only
/// the short, plain words before the first option are kept, and of a path only its last name.
fn title_of(command_line: &[String]) -> Option<String> {
    // Some programs, such as npm, replace their first word with a whole line.
    let mut words = command_line.iter().flat_map(|word| word.split_whitespace());
    let mut title = Path::new(words.next()?).file_name()?.to_string_lossy().into_owned();
    for word in words {
        let name = word.rsplit('/').next().unwrap_or(word);
        let is_option = word.starts_with('-') && word != "-m";
        if is_option || word.contains(['=', '@']) || word.contains("://") || name.len() > PLAIN_WORD_BYTES {
            return Some(title + " …");
        }
        title = format!("{title} {name}");
    }
    Some(title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_ends_before_anything_that_could_be_a_secret() {
        for (line, title) in [
            ("/usr/bin/node /app/node_modules/.bin/vite --token abc", "node vite …"),
            ("python3 -m http.server 8000", "python3 -m http.server 8000"),
            ("npm run dev", "npm run dev"),
            ("serve postgres://me:pw@db/app", "serve …"),
            ("env KEY=pw serve", "env …"),
            ("serve 0123456789abcdef", "serve …"),
        ] {
            assert_eq!(title_of(&Vec::from_iter(line.split(' ').map(String::from))).unwrap(), title);
        }
    }

    fn process([pid, parent, group, session]: [u32; 4]) -> ProcessInfo {
        let (identity, name) = (ProcessIdentity { pid, started: 0 }, String::new());
        let [parent, group, session] = [parent, group, session].map(Some);
        ProcessInfo { identity, parent, group, session, name, marked: true, is_opaque: false }
    }

    #[test]
    fn each_command_is_found_once_and_a_tool_server_is_none() {
        let agent = [[10, 5, 10, 10], [11, 10, 10, 10]].map(process);
        let started = [
            // A tool server in a group of its own, with a child.
            [[20, 11, 20, 10], [21, 20, 20, 10]],
            // A shell, whose child has begun another session.
            [[30, 11, 30, 30], [31, 30, 31, 31]],
            // A pipeline whose shell has ended.
            [[41, 1, 40, 40], [42, 1, 40, 40]],
            // An orphan in the agent's own group, with a child.
            [[50, 1, 10, 10], [51, 50, 10, 10]],
        ];
        let members: Vec<_> = agent.iter().cloned().chain(started.into_iter().flatten().map(process)).collect();
        let commands = LeftCommand::among(&members, &agent);
        let pids = |it: &LeftCommand| (it.processes.iter().map(|it| it.pid).collect::<Vec<_>>(), it.is_orphan);
        assert_eq!(
            commands.iter().map(pids).collect::<Vec<_>>(),
            [(vec![30, 31], false), (vec![41, 42], true), (vec![50, 51], true)]
        );
    }
}
