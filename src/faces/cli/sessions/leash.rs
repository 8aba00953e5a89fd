//! `longleash leash`: showing a session's fence, widening it, and shortening or lengthening the leash.

use anyhow::Result;

use crate::base::text::{one_line, shell_line, word};
use crate::faces::cli::output::{self, BOLD, Format, short};
use crate::faces::cli::project::full_path;
use crate::faces::client::Client;
use crate::faces::http::leash::LeashChoice;
use crate::model::event::{BlockedKind, Leash};
use crate::session::leash::{Blocked, FenceReport, Widening};
use crate::store::sessions::Session;

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it [default: the latest]
    session: Option<String>,
    /// Give it this leash, which stops its agent and its jobs
    leash: Option<Leash>,
    /// Let every long leash in its project read this path too; may be repeated
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// Let every long leash in its project write this path too; may be repeated
    #[arg(long, value_name = "PATH")]
    write: Vec<String>,
    /// Let every long leash in its project reach this local port too; may be repeated
    #[arg(long)]
    port: Vec<u16>,
    /// Add a rule that lets its project reach this host; may be repeated
    #[arg(long)]
    host: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, Args { session, leash, read, write, port, host, format }: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let (id, client) = (super::named_or_latest(client, session.as_deref()).await?.id, client.without_timeout());
    let paths = [(BlockedKind::Read, read), (BlockedKind::Write, write)].into_iter();
    let paths = paths.flat_map(|(kind, paths)| paths.into_iter().map(move |path| Ok((kind, full_path(&path)?))));
    let ports = port.into_iter().map(|port| (BlockedKind::Port, port.to_string()));
    let hosts = host.into_iter().map(|host| (BlockedKind::Host, host));
    let route = format!("/v1/sessions/{id}/fence");
    for (kind, subject) in paths.collect::<Result<Vec<_>>>()?.into_iter().chain(ports).chain(hosts) {
        client.post::<FenceReport>(&route, &Widening { kind, subject }).await?;
    }
    if let Some(leash) = leash {
        client.post::<Session>(&format!("/v1/sessions/{id}/leash"), &LeashChoice { leash }).await?;
    }
    format.show(&client.get(&route).await?, |report| describe(&short(&id), report))
}

fn describe(id: &str, report: &FenceReport) -> String {
    if report.leash == Leash::Short {
        return format!(
            "Session {id} is on a short leash: it has no fence, and the policy decides what it may do unasked.\n\
             `longleash leash {id} long` puts it inside a fence."
        );
    }
    let ports = Vec::from_iter(report.opened.ports.iter().map(u16::to_string));
    let lists = [
        ("Writes", &report.write),
        ("Reads", &report.read),
        ("Local ports", &ports),
        ("Its model", &report.model),
        ("Hosts that a rule allows", &report.hosts),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(heading, items)| {
        let items = String::from_iter(items.iter().map(|item| format!("  {}\n", one_line(item))));
        format!("\n{BOLD}{heading}{BOLD:#}\n{items}")
    });
    let mut text = format!("Session {id} is on a long leash.\n{}", String::from_iter(lists));
    if !report.blocked.is_empty() {
        let row = |it: &Blocked| [word(it.kind), one_line(&it.subject), advice(id, it)];
        text += &format!("\n{}\n", output::table(["BLOCKED", "WHAT", "TO OPEN IT"], report.blocked.iter().map(row)));
    }
    if report.awaits_restart {
        text +=
            "\nThe project's settings have changed since the agent started. It is restarted before its next prompt.\n";
    }
    text + &format!("\n`longleash leash {id} short` takes it out of the fence.")
}

fn advice(id: &str, blocked: &Blocked) -> String {
    let Some(Widening { kind, subject }) = &blocked.widening else {
        return if blocked.is_open { "It is open now." } else { "Not proposed." }.into();
    };
    let flag = format!("--{}", word(if *kind == BlockedKind::Address { BlockedKind::Host } else { *kind }));
    one_line(&shell_line(["longleash", "leash", id, &flag, subject]))
}
