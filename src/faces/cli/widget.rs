//! `longleash dev` and `longleash widget`.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use axum::http::Uri;
use axum::serve::ListenerExt;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use super::output::{self, Format};
use crate::base::daemon_log::log;
use crate::base::text::printable;
use crate::config::Listen;
use crate::faces::client::Client;
use crate::faces::http::widget::sites::{Consent, KnownSite, NewSite};
use crate::network::is_loopback;
use crate::platform;
use crate::store::sites::Site;

#[derive(clap::Args)]
pub struct DevArgs {
    /// The dev server, such as http://localhost:5173, or only its port
    url: String,
    /// The loopback address to listen on [default: the dev server's port plus 10000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<Listen>,
    #[command(flatten)]
    project: SiteArgs,
}

#[derive(clap::Args)]
pub struct SiteArgs {
    /// The agent that the widget uses [default: its last in that folder, else the last of any session there]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let pages of this origin show the widget, and print the script tag for them
    Add {
        /// Such as http://localhost:3000
        origin: String,
        #[command(flatten)]
        project: SiteArgs,
        #[command(flatten)]
        format: Format,
    },
    /// Give a token to the widget that shows this code
    Allow { code: String },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Add { origin, project, format } => {
            let known = project.add_site(client, origin).await?;
            format.show(&known, |known| format!(r#"<script src="{}" crossorigin></script>"#, known.script))
        }
        Command::Allow { code } => output::line(&allow(client, code).await?),
    }
}

pub async fn dev(client: &Client, args: DevArgs) -> Result<()> {
    let url = dev_server(&args.url)?;
    let upstream = url.authority().context("The URL names no host.")?.clone();
    let socket = listen(args.listen, upstream.port_u16().unwrap_or(80)).await?;
    let address = socket.local_addr()?;
    ensure!(
        !is_loopback(upstream.host()) || upstream.port_u16() != Some(address.port()),
        "That is the dev server's own port. Pick another with --listen."
    );
    // Prefer `localhost`, because Next.js refuses its dev endpoints to a page at 127.0.0.1.
    let is_usual = address.ip() == Ipv4Addr::LOCALHOST || address.is_ipv6();
    let origin = if is_usual { format!("http://localhost:{}", address.port()) } else { format!("http://{address}") };
    let known = args.project.add_site(client, origin).await?;
    let path = url.path_and_query().map_or("", |it| it.as_str()).trim_end_matches('/');
    output::line(&format!("{}{path}", known.site.origin))?;
    log(format_args!(
        "Open that address: it is http://{upstream} with the widget, for agent \"{}\" in {}.\n\
         If the widget shows a code, type it here. Ctrl-C ends the proxy, and no session.",
        known.site.agent, known.site.cwd
    ));
    // The shell suspends a background job that reads from its terminal.
    if !platform::is_in_background() {
        tokio::spawn(allow_typed_codes(client.clone()));
    }
    let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(socket, crate::faces::dev_proxy::proxy(upstream, client.clone(), known.site)).await?)
}

fn dev_server(given: &str) -> Result<Uri> {
    let whole = match given.parse::<u16>() {
        Ok(port) => format!("http://localhost:{port}"),
        Err(_) if given.contains("://") => given.into(),
        Err(_) => format!("http://{given}"),
    };
    match whole.parse::<Uri>() {
        Ok(url) if url.scheme_str() == Some("http") && !whole.contains('@') => Ok(url),
        Ok(url) if url.scheme_str() == Some("https") => bail!(
            "The proxy speaks only http to a dev server. Use a script tag: `longleash widget add ORIGIN` prints one."
        ),
        _ => bail!("{given:?} is not a dev server's address. Give one such as http://localhost:5173."),
    }
}

/// Binds the proxy. The default port is the same on each run, because the browser stores the widget's state by origin.
async fn listen(wanted: Option<Listen>, upstream: u16) -> Result<TcpListener> {
    let at = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let address = wanted.map_or(at(upstream.checked_add(10_000).unwrap_or(0)), |Listen(address)| address);
    let bound = match TcpListener::bind(address).await {
        Err(error) if wanted.is_none() && error.kind() == ErrorKind::AddrInUse => TcpListener::bind(at(0)).await,
        bound => bound,
    };
    bound.with_context(|| format!("Can't listen on {address}. Pick another with --listen"))
}

async fn allow_typed_codes(client: Client) {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if !line.trim().is_empty() {
            log(allow(&client, line).await.unwrap_or_else(|error| format!("{error:#}")));
        }
    }
}

async fn allow(client: &Client, code: String) -> Result<String> {
    let Site { origin, agent, cwd } = client.post::<KnownSite>("/v1/widget/consent", &Consent { code }).await?.site;
    Ok(printable(&format!(
        "The widget on {origin} may now use agent \"{agent}\" in {cwd}. `longleash devices` can revoke that."
    )))
}

impl SiteArgs {
    async fn add_site(self, client: &Client, origin: String) -> Result<KnownSite> {
        let cwd = super::folder(&self.cwd)?;
        client.ensure_daemon().await?;
        client.post("/v1/widget/sites", &NewSite { origin, agent: self.agent, cwd }).await
    }
}
