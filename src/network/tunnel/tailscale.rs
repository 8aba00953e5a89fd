//! `tailscale serve` and `tailscale funnel`. They run in the foreground, so that their setup ends when they do.

use serde_json::Value;

use super::TunnelConfig;
use super::program::{TunnelProgram, urls};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::config::{PublicUrl, TunnelKind};

const INSTALL: &str = "Install it from https://tailscale.com/download, here and on the phone, and run `tailscale up`.";

pub async fn open(program: &mut TunnelProgram, plan: &TunnelConfig, target: &str) -> Result<PublicUrl, Fault> {
    program.find("tailscale", INSTALL).await?;
    let json = async |args| {
        let printed = program.output(args).await?;
        serde_json::from_slice::<Value>(&printed).map_err(|_| clip(String::from_utf8_lossy(&printed).trim(), 300))
    };
    let status = json(&["status", "--json"]).await.map_err(|said| {
        let fix = "Open the Tailscale app, or run `sudo systemctl start tailscaled`.";
        Fault::new(format!("Tailscale's service doesn't answer: {said}"), fix)
    })?;
    match status["BackendState"].as_str().unwrap_or_default() {
        "Running" => {}
        "NeedsLogin" => return Err(Fault::new("Tailscale is signed out", "Run `tailscale up`, and sign in.")),
        "NeedsMachineAuth" => {
            let fix = "Approve it at https://login.tailscale.com/admin/machines.";
            return Err(Fault::new("This computer awaits approval in your tailnet", fix));
        }
        state => return Err(Fault::new(format!("Tailscale is not connected ({state})"), "Run `tailscale up`.")),
    }
    let (name, port) = (status["Self"]["DNSName"].as_str().unwrap_or_default().trim_end_matches('.'), plan.port);
    let url = format!("https://{name}:{port}").parse().map_err(|_| {
        let fix = "Turn on MagicDNS at https://login.tailscale.com/admin/dns.";
        Fault::new("This computer has no name in your tailnet", fix)
    })?;
    let verb = if plan.kind == TunnelKind::TailscaleFunnel { "funnel" } else { "serve" };

    let served = json(&["serve", "status", "--json"]).await.unwrap_or_default();
    let place = format!("{name}:{port}");
    let is_public = served["AllowFunnel"][&place] == true;
    if served["Web"][&place]["Handlers"]["/"]["Proxy"] == target && is_public == (verb == "funnel") {
        return Ok(url);
    }
    let mut settings = served["Foreground"].as_object().into_iter().flat_map(|all| all.values()).chain([&served]);
    if settings.any(|setting| !setting["TCP"][port.to_string()].is_null()) {
        let other = if port == 8443 { 10000 } else { 8443 };
        let fix = format!(
            "Set `tunnel_port = {other}` under [server] in config.toml, or free the port with `tailscale serve --https={port} off`."
        );
        return Err(Fault::new(format!("Tailscale already serves something else on port {port}"), fix));
    }

    program.start(&[verb, &format!("--https={port}"), target]).await?;
    while let Some(line) = program.next_line().await {
        if line.contains("Access denied") {
            return Err(Fault::new("Tailscale lets only root serve", "Run `sudo tailscale set --operator=$USER`."));
        }
        match urls(&line).next() {
            Some(shown) if shown.starts_with(&format!("https://{name}")) => return Ok(url),
            Some(link) if link.starts_with("https://login.") || link.contains("/f/") => {
                let fix = format!("Turn it on at {link}");
                return Err(Fault::new(format!("`tailscale {verb}` is not turned on for your tailnet"), fix));
            }
            _ => {}
        }
    }
    Err(program.fault("ended with no address"))
}
