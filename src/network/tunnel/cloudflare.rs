//! `cloudflared`: a quick tunnel, or one that the user has made and named.

use super::TunnelConfig;
use super::program::{TunnelProgram, urls};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::config::PublicUrl;

pub async fn open(program: &mut TunnelProgram, plan: &TunnelConfig, target: &str) -> Result<PublicUrl, Fault> {
    program
        .find(
            "cloudflared",
            phrase!(install_cloudflared, "Run `brew install cloudflared`, or get it from https://pkg.cloudflare.com."),
        )
        .await?;
    // The user's own config.yml would override the route given here.
    let common = ["tunnel", "--config", "/dev/null", "--no-autoupdate", "--grace-period", "1s"];
    // Many networks block the UDP that QUIC needs. A quick tunnel then never falls back on HTTP/2, and a named one
    // does so only after several failed tries.
    let route = ["--protocol", "http2", "--url", target];
    let rest = match &plan.named {
        Some((name, _)) => [&["run"], &route[..], &[name]].concat(),
        None => route.into(),
    };
    program.start(&[&common[..], &rest].concat()).await?;
    let mut url = plan.named.as_ref().map(|(_, url)| url.clone());
    while let Some(line) = program.next_line().await {
        // Error messages mention the API's host, which is not the tunnel's address.
        let is_quick =
            |url: &PublicUrl| url.host.ends_with(".trycloudflare.com") && url.host != "api.trycloudflare.com";
        url = url.or_else(|| urls(&line).filter_map(|url| url.parse().ok()).find(is_quick));
        if let Some(url) = url.take_if(|_| line.contains("Registered tunnel connection")) {
            return Ok(url);
        }
        let Some((name, url)) = &plan.named else { continue };
        if line.contains("origin cert") {
            return Err(Fault::new(
                phrase!(cloudflared_signed_out, "cloudflared is signed out"),
                phrase!(log_cloudflared_in, "Run `cloudflared tunnel login`."),
            ));
        }
        if line.contains("is neither the ID nor the name") {
            let fix = phrase!(
                create_tunnel,
                "Run `cloudflared tunnel create {name}` and `cloudflared tunnel route dns {name} {host}`.",
                name,
                host = url.host
            );
            return Err(Fault::new(phrase!(no_such_tunnel, "Cloudflare has no tunnel \"{name}\"", name), fix));
        }
    }
    Err(program.fault(phrase!(ended_with_no_address, "ended with no address")))
}

/// Whether Cloudflare has dropped a quick tunnel that was long offline. `cloudflared` would retry it for ever.
pub fn is_lost(line: &str) -> bool {
    line.contains("Tunnel not found")
}
