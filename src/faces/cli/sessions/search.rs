//! `longleash search` and `longleash export`.

use anyhow::Result;

use crate::base::text::printable;
use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::client::launch::ensure_daemon;
use crate::faces::client::{Client, segment};
use crate::store::search::{SearchHit, SearchPage};

const ENOUGH: usize = 30;

#[derive(clap::Args)]
pub struct SearchArgs {
    /// All of them must be in one message
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn search(client: &Client, args: SearchArgs) -> Result<()> {
    ensure_daemon(client).await?;
    let path = format!("/v1/search?q={}", segment(&args.words.join(" ")));
    let mut found: SearchPage = client.get(&path).await?;
    while let Some(before) = found.next.filter(|_| found.hits.len() < ENOUGH) {
        let page: SearchPage = client.get(&format!("{path}&before={before}")).await?;
        found.hits.extend(page.hits);
        found.next = page.next;
    }
    let row = |hit: &SearchHit| [short(&hit.session), ago(hit.at), hit.snippet.clone()];
    args.format.show(&found, |found| match found.hits.is_empty() {
        true => "No session has all of those words in one message.".into(),
        false => output::table(["SESSION", "WHEN", "TEXT"], found.hits.iter().map(row)),
    })
}

pub async fn export(client: &Client, session: Option<String>) -> Result<()> {
    ensure_daemon(client).await?;
    let id = super::named_or_latest(client, session.as_deref()).await?.id;
    output::write(&printable(&client.text(&format!("/v1/sessions/{id}/export")).await?))
}
