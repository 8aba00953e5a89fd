//! `tailscale serve` and `tailscale funnel`. They run in the foreground, so that their setup ends when they do.

use serde_json::Value;

use super::TunnelConfig;
use super::program::{TunnelProgram, urls};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::config::{PublicUrl, TunnelKind};

pub async fn open(program: &mut TunnelProgram, plan: &TunnelConfig, target: &str) -> Result<PublicUrl, Fault> {
    program
        .find(
            "tailscale",
            phrase!(
                install_tailscale,
                "Install it from https://tailscale.com/download, here and on the phone, and run `tailscale up`."
            ),
        )
        .await?;
    let json = async |args| {
        let printed = program.output(args).await?;
        serde_json::from_slice::<Value>(&printed).map_err(|_| clip(String::from_utf8_lossy(&printed).trim(), 300))
    };
    let status = json(&["status", "--json"]).await.map_err(|said| {
        let fix = phrase!(start_tailscale, "Open the Tailscale app, or run `sudo systemctl start tailscaled`.");
        Fault::new(phrase!(tailscale_silent, "Tailscale's service doesn't answer: {said}", said), fix)
    })?;
    match status["BackendState"].as_str().unwrap_or_default() {
        "Running" => {}
        "NeedsLogin" => {
            return Err(Fault::new(
                phrase!(tailscale_signed_out, "Tailscale is signed out"),
                phrase!(log_tailscale_in, "Run `tailscale up`, and sign in."),
            ));
        }
        "NeedsMachineAuth" => {
            let fix = phrase!(approve_machine, "Approve it at https://login.tailscale.com/admin/machines.");
            return Err(Fault::new(
                phrase!(machine_awaits_approval, "This computer awaits approval in your tailnet"),
                fix,
            ));
        }
        state => {
            return Err(Fault::new(
                phrase!(tailscale_not_connected, "Tailscale is not connected ({state})", state),
                phrase!(connect_tailscale, "Run `tailscale up`."),
            ));
        }
    }
    let (name, port) = (status["Self"]["DNSName"].as_str().unwrap_or_default().trim_end_matches('.'), plan.port);
    let url = format!("https://{name}:{port}").parse().map_err(|_| {
        let fix = phrase!(turn_on_magic_dns, "Turn on MagicDNS at https://login.tailscale.com/admin/dns.");
        Fault::new(phrase!(no_tailnet_name, "This computer has no name in your tailnet"), fix)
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
        let fix = phrase!(
            free_tunnel_port,
            "Set `tunnel_port = {other}` under [server] in config.toml, or free the port with `tailscale serve \
             --https={port} off`.",
            other,
            port
        );
        return Err(Fault::new(
            phrase!(tunnel_port_taken, "Tailscale already serves something else on port {port}", port),
            fix,
        ));
    }

    program.start(&[verb, &format!("--https={port}"), target]).await?;
    while let Some(line) = program.next_line().await {
        if line.contains("Access denied") {
            return Err(Fault::new(
                phrase!(only_root_serves, "Tailscale lets only root serve"),
                phrase!(become_operator, "Run `sudo tailscale set --operator=$USER`."),
            ));
        }
        match urls(&line).next() {
            Some(shown) if shown.starts_with(&format!("https://{name}")) => return Ok(url),
            Some(link) if link.starts_with("https://login.") || link.contains("/f/") => {
                let fix = phrase!(turn_it_on_at, "Turn it on at {link}", link);
                return Err(Fault::new(
                    phrase!(tailnet_feature_off, "`tailscale {verb}` is not turned on for your tailnet", verb),
                    fix,
                ));
            }
            _ => {}
        }
    }
    Err(program.fault(phrase!(ended_with_no_address, "ended with no address")))
}
