//! `longleash mcp login` and `logout`.

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use crate::base::daemon_log::log;
use crate::config::ServerName;
use crate::faces::cli::output;
use crate::faces::client::Client;
use crate::mcp::oauth::Login;
use crate::platform;

pub async fn log_in(client: &Client, ServerName(name): &ServerName) -> Result<()> {
    client.ensure_daemon().await?;
    let client = client.without_timeout();
    let login: Login = client.post(&format!("/v1/mcp/servers/{name}/login"), &()).await?;
    let url = Url::parse(&login.url)?;
    ensure!(matches!(url.scheme(), "http" | "https"), "The sign-in is at no http or https address.");
    output::line(&format!(
        "Sign in to \"{name}\" at:\n\n{url}\n\n\
         If your browser is on another computer, it ends on a page that doesn't load. Paste that page's address here."
    ))?;
    if platform::has_desktop() {
        // Some browsers don't return until they are closed.
        let url = url.to_string();
        std::thread::spawn(move || open::that(url));
    }
    // The shell suspends a background job that reads from its terminal.
    if !platform::is_in_background() {
        tokio::spawn(forward_pasted_callback(client.clone(), url));
    }
    client.get::<()>(&format!("/v1/mcp/logins/{}", login.id)).await?;
    output::line(&format!("Signed in to \"{name}\", for every agent."))
}

pub async fn log_out(client: &Client, ServerName(name): &ServerName) -> Result<()> {
    client.ensure_daemon().await?;
    client.without_timeout().delete(&format!("/v1/mcp/servers/{name}/login")).await?;
    output::line(&format!("Signed out of \"{name}\"."))
}

async fn forward_pasted_callback(client: Client, opened: Url) {
    let state = |url: &Url| url.query_pairs().filter(|(key, _)| key == "state").last().map(|it| it.1.into_owned());
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let is_answer = |url: &Url| url.path() == "/oauth/callback" && state(url) == state(&opened);
        match Url::parse(line.trim()).ok().filter(is_answer) {
            // The result reaches the user through the request that `log_in` is waiting on.
            Some(url) => _ = client.text(&format!("/oauth/callback?{}", url.query().unwrap_or_default())).await,
            None => log("That is not where this sign-in ended. Paste the whole address, with /oauth/callback in it."),
        }
    }
}
