//! `longleash agent options`.

use anyhow::Result;

use crate::faces::cli::output::{self, Format};
use crate::faces::client::{Client, segment};
use crate::faces::http::choices::OptionList;

#[derive(clap::Args)]
pub struct Args {
    /// The agent's id; `longleash agent list` shows them
    id: String,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, Args { id, format }: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let path = format!("/v1/agents/{}/options?refresh=true", segment(&id));
    format.show(&client.without_timeout().get::<OptionList>(&path).await?, |list| {
        let rows = list.options.iter().flat_map(|option| {
            option.choices.iter().map(|choice| [option.id.clone(), choice.value.clone(), choice.name.clone()])
        });
        match list.options.is_empty() {
            true => "This agent offers no options.".into(),
            false => output::table(["OPTION", "VALUE", "NAME"], rows),
        }
    })
}
