//! OpenCode's own interface, followed through two plugins that this run alone loads.
//!
//! `plugin/tui.js` runs in the interface, and `plugin/server.js` in the server that OpenCode keeps in the same process.
//! Both connect to a private socket of ours. OpenCode's HTTP server is not started, because its password would be in the
//! environment of the agent's commands, and answers approvals.

mod calls;
mod follower;
mod link;
mod offers;
mod requests;
mod setup;
mod transcript;
mod turn;

use std::ffi::OsString;
use std::time::Duration;

use tokio::sync::mpsc;

use self::follower::Follower;
use super::{Desk, Opening, Order, Started};
use crate::base::phrase::phrase;

pub const STEERABLE: bool = true;

const SUBCOMMANDS: &str = "acp agent attach auth completion console db debug export generate github import mcp models \
    plug plugin pr providers run serve session stats uninstall upgrade web";
/// `--pure` and `--mini` are interactive, but they load no plugin into the interface, so it can't be followed.
const OTHER_MODES: &str = "-h --help -v --version --pure --mini --get-yargs-completions";
const OPTIONS_WITH_VALUES: &str =
    "-m --model -s --session --prompt --agent --port --hostname --mdns-domain --cors --log-level --replay-limit";
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(60);

pub fn is_interactive(args: &[OsString]) -> bool {
    let is_among = |word: &str, words: &str| words.split_whitespace().any(|it| it == word);
    let mut words = args.iter().map(|arg| arg.to_string_lossy()).take_while(|word| word != "--");
    let mut has_project = false;
    while let Some(word) = words.next() {
        if is_among(&word, OTHER_MODES) || !has_project && is_among(&word, SUBCOMMANDS) {
            return false;
        } else if is_among(&word, OPTIONS_WITH_VALUES) {
            words.next();
        } else {
            has_project |= !word.starts_with('-');
        }
    }
    true
}

pub async fn start(
    opening: Opening,
    desk: Desk,
    mut orders: mpsc::UnboundedReceiver<Order>,
) -> anyhow::Result<Started> {
    let mut command = opening.launch.command(&opening.program);
    if let Some(id) = &opening.conversation {
        command.args(["--session", id]);
    }
    command.args(&opening.args);
    let settings = setup::install(&opening, &mut command)?;
    let listener = link::Listener::bind(&opening.folder, settings)?;
    let task = tokio::spawn(async move {
        let mut connecting = std::pin::pin!(listener.accept_both());
        let (mut overdue, mut has_warned) = (std::pin::pin!(tokio::time::sleep(PLUGIN_TIMEOUT)), false);
        let plugins = loop {
            tokio::select! {
                plugins = &mut connecting => break plugins,
                order = orders.recv() => if order.is_none() { return },
                () = &mut overdue, if !has_warned => {
                    has_warned = true;
                    desk.notice(
                        phrase!(opencode_plugins_off, "OpenCode has not loaded Longleash's plugins, so its \
            terminal can't be followed. Check that OpenCode is up to \
            date, and that OPENCODE_PURE is not set."),
                    );
                }
            }
        };
        Follower::new(desk, plugins).run(orders).await;
    });
    Ok(Started { command, task })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens(line: &str) -> bool {
        is_interactive(&Vec::from_iter(line.split_whitespace().map(OsString::from)))
    }

    #[test]
    fn options_and_a_project_open_the_interface() {
        for line in ["", "../app", "-c --fork", "-s ses_1", "--agent run", "--prompt=run", "-m a/b ./run", "-- run"] {
            assert!(opens(line), "{line}");
        }
    }

    #[test]
    fn subcommands_and_modes_without_plugins_do_not() {
        for line in ["run hello", "--log-level INFO serve", "--print-logs models", "-v", ". --help", "--pure", "--mini"]
        {
            assert!(!opens(line), "{line}");
        }
    }
}
