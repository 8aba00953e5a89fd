//! `longleash mcp connect`: copies bytes between stdio and a server's gateway route. The daemon handles the protocol.

use anyhow::{Context, Result};
use tokio::io::{AsyncWriteExt, copy, split, stdin, stdout};

use crate::agent::GatewayRoute;
use crate::config::ServerName;
use crate::faces::client::Client;

pub async fn run(client: &Client, ServerName(name): ServerName) -> Result<()> {
    let variable = GatewayRoute::TOKEN_VARIABLE;
    let token = std::env::var(variable)
        .ok()
        .with_context(|| format!("Set {variable} to what `longleash token create --scope mcp:{name}` prints."))?;
    let daemon = match std::env::var(GatewayRoute::DAEMON_VARIABLE) {
        Ok(url) => url,
        Err(_) => {
            client.ensure_daemon().await?;
            client.contact().context("The daemon has ended. Start it with `longleash`.")?.url
        }
    };
    let (mut answers, mut requests) = split(client.lines(&format!("{daemon}/mcp/{name}"), token.trim()).await?);
    tokio::spawn(async move {
        let _ = copy(&mut stdin(), &mut requests).await;
        requests.shutdown().await
    });
    copy(&mut answers, &mut stdout()).await.context("The connection to the daemon was lost")?;
    Ok(())
}
