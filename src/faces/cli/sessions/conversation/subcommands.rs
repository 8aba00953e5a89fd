//! `/diff`, `/undo` and `/ship`, which are the commands of the same names, for this session. Each runs on a thread
//! whose output and questions are redirected to the conversation, which goes on meanwhile.

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use tokio::runtime::Handle;

use super::{Conversation, error_line};
use crate::faces::cli::output;
use crate::faces::client::Client;

impl Conversation<'_> {
    pub(super) fn run_subcommand<A: clap::Args + Send + 'static>(
        &mut self,
        name: &'static str,
        flags: &str,
        run: impl AsyncFnOnce(&Client, A) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let flags = shlex::split(flags).context("A quote is not closed.")?;
        let command = A::augment_args(clap::Command::new(name).no_binary_name(true));
        let command = command.mut_arg("session", |session| session.hide(true).required(false));
        let matches = command.try_get_matches_from([self.session.id.clone()].into_iter().chain(flags));
        let args = match matches.and_then(|matches| A::from_arg_matches(&matches)) {
            Err(help) if help.kind() == ErrorKind::DisplayHelp => return self.hint(help.to_string().trim_end()),
            parsed => parsed.map_err(|error| anyhow::anyhow!("{}", error.to_string().trim_end()))?,
        };
        // A request that was cut off is not sent again, because it may have committed or undone something.
        let (client, runtime, redirect) =
            (Client::new(self.client.home.clone()), Handle::current(), self.redirect.clone());
        std::thread::spawn(move || {
            output::redirect(redirect);
            runtime.block_on(run(&client, args)).or_else(|error| output::write(&error_line(&error)))
        });
        Ok(())
    }
}
