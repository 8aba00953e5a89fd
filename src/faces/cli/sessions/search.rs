//! `longleash search`.

use anyhow::Result;

use crate::faces::cli::output::{self, Format, ago, short};
use crate::faces::client::{Client, segment};
use crate::store::search::{SearchHit, SearchPage};

const ENOUGH_HITS: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// The words to find, which must all be in one message
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let path = format!("/v1/search?q={}", segment(&args.words.join(" ")));
    let mut found: SearchPage = client.get(&path).await?;
    while let Some(before) = found.next.filter(|_| found.hits.len() < ENOUGH_HITS) {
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
