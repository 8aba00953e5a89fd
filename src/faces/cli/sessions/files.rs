//! `longleash files`

use anyhow::Result;

use crate::base::limits::FOLDER_ENTRIES;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::{one_line, visible, word};
use crate::faces::cli::output::{self, Format};
use crate::faces::client::{Client, segment};
use crate::session::{ViewConsent, ViewedFile};
use crate::workspace::files::{FileContent, FolderEntry};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it
    session: String,
    /// A file or a folder, relative to the session's folder [default: that folder]
    path: Option<String>,
    /// Show a secret file, or one outside the project, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, Args { session, path, yes, format }: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let id = super::find(client, &session).await?.id;
    let mut route = format!("/v1/sessions/{id}/file?path={}", segment(&path.unwrap_or_default()));
    let mut file: ViewedFile = match client.get(&route).await {
        Ok(file) => file,
        Err(error) => {
            route += &format!("&confirm={}", word(consent_for(error, yes)?));
            client.get(&route).await?
        }
    };
    loop {
        if format.json {
            output::json(&file)?
        } else {
            output::write(&described(&file))?
        }
        let FileContent::Text { next: Some(next), .. } = file.content else { return Ok(()) };
        file = client.get(&format!("{route}&from={next}")).await?;
    }
}

/// Asks the user, if that is what the daemon refused for. Any other error is passed on.
fn consent_for(error: anyhow::Error, yes: bool) -> Result<ViewConsent> {
    let consent = match error.downcast_ref::<Refusal>().map(|refusal| refusal.code) {
        Some(Code::SecretFile) => ViewConsent::Secret,
        Some(Code::OutsideProject) => ViewConsent::Outside,
        _ => return Err(error),
    };
    let why = one_line(&error.to_string());
    anyhow::ensure!(yes || output::is_interactive(), "{why} Run this in a terminal, or add --yes.");
    anyhow::ensure!(yes || output::confirm(&format!("{why} Show it?"))?, "Nothing was shown.");
    Ok(consent)
}

fn described(ViewedFile { path, content }: &ViewedFile) -> String {
    let path = one_line(path);
    match content {
        FileContent::Text { text, .. } => visible(&text.replace("\r\n", "\n")),
        FileContent::Picture { size, .. } => format!("{path} is a picture of {size} bytes. The app shows pictures.\n"),
        FileContent::Binary { size } => format!("{path} is a binary file of {size} bytes.\n"),
        FileContent::Special => format!("{path} is not a regular file.\n"),
        FileContent::Folder { entries, truncated } => {
            let line = |it: &FolderEntry| format!("{}{}\n", one_line(&it.name), if it.folder { "/" } else { "" });
            let note = truncated.then(|| format!("Only {FOLDER_ENTRIES} of its entries are listed.\n"));
            entries.iter().map(line).chain(note).collect()
        }
    }
}
