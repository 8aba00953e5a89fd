//! Tunnels, against stand-ins for `tailscale` and `cloudflared`.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::testkit::*;

fn with_tunnels() -> Computer {
    let computer = Computer::new();
    for name in ["tailscale", "cloudflared"] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_tunnel.py");
        computer.program(&format!("bin/{name}"), &format!("#!/bin/sh\nexec '{}' '{script}' {name} \"$@\"\n", *PYTHON));
    }
    situation(&computer, json!({}));
    computer
}

fn situation(computer: &Computer, situation: Value) {
    fs::write(computer.root.join("tunnel.json"), situation.to_string()).unwrap();
}

fn runs(computer: &Computer) -> Vec<Value> {
    let journal = fs::read_to_string(computer.root.join("tunnel.journal")).unwrap_or_default();
    journal.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn health_at(computer: &Computer, url: &str) -> u16 {
    computer
        .api()
        .with("host", url.trim_start_matches("https://"))
        .with("origin", url)
        .call("GET", "/health", &Value::Null)
        .0
}

#[test]
fn remote_sets_tailscale_up_remembers_it_and_undoes_it() {
    let (mut computer, url) = (with_tunnels(), "https://box.tail1234.ts.net");
    computer.start(&[]);
    assert_eq!(health_at(&computer, url), 403);
    assert_has(&computer.output(&["remote", "tailscale"]), url);
    assert_eq!(runs(&computer)[0]["args"], json!(["serve", "--https=443", computer.contact()["url"]]));
    assert_eq!([health_at(&computer, url), health_at(&computer, "https://other.tail1234.ts.net")], [200, 403]);

    computer.kill();
    computer.start(&[]);
    let pairing = computer.json(&["pair"]);
    assert!(text(&pairing["url"]).starts_with(&format!("{url}/#pair=")) && pairing["trusted"] == true);
    assert_eq!(runs(&computer).iter().map(|run| is_alive(&run["pid"])).collect::<Vec<_>>(), [false, true]);

    computer.output(&["remote", "off"]);
    assert!(!is_alive(&runs(&computer)[1]["pid"]));
    assert_eq!(health_at(&computer, url), 403);
    assert!(!fs::read_to_string(computer.home.join("config.toml")).unwrap().contains("tunnel"));
}

#[test]
fn a_quick_tunnel_comes_up_where_udp_is_blocked() {
    let mut computer = with_tunnels();
    situation(&computer, json!({"udp_blocked": true}));
    computer.start(&[]);
    assert_has(&computer.output(&["remote", "cloudflare"]), ".trycloudflare.com");
}

#[test]
fn a_quick_tunnel_is_labelled_started_again_and_ended_with_the_daemon() {
    let mut computer = with_tunnels();
    computer.start(&["--tunnel", "cloudflare"]);
    assert_has(&computer.output(&["pair"]), "for trying out only");
    let address = || computer.api().get("/v1/daemon")["tunnel"]["url"].clone();
    let first = address();

    signal(&runs(&computer)[0]["pid"], Signal::SIGKILL);
    let second = until("a new address", || Some(address()).filter(|url| url.is_string() && *url != first));
    assert_eq!([health_at(&computer, text(&first)), health_at(&computer, text(&second))], [403, 200]);
    situation(&computer, json!({"state": "NeedsLogin"}));
    computer.complaint(&["remote", "tailscale"]);
    assert_eq!(address(), second);
    computer.output(&["shutdown"]);
    assert!(!is_alive(&runs(&computer)[1]["pid"]));
}

#[test]
fn each_failure_has_its_fix_and_nothing_is_saved() {
    let mut computer = with_tunnels();
    computer.start(&[]);
    let before = fs::read(computer.home.join("config.toml")).unwrap();
    let named = ["https://me.example", "--cloudflare-tunnel", "mine"];
    for (way, state, fix) in [
        (&["tailscale"][..], json!({"down": true}), "systemctl start tailscaled"),
        (&["tailscale"], json!({"state": "NeedsLogin"}), "signed out. Run `tailscale up`"),
        (&["tailscale"], json!({"denied": true}), "sudo tailscale set --operator=$USER"),
        (&["tailscale-funnel"], json!({"disabled": true}), "Turn it on at https://login.tailscale.com/f/serve?node=n1"),
        (&["tailscale"], json!({"served": {"TCP": {"443": {"HTTPS": true}}}}), "tunnel_port = 8443"),
        (&["cloudflare"], json!({"down": true}), "no such host"),
        (&named, json!({"denied": true}), "cloudflared tunnel login"),
    ] {
        situation(&computer, state);
        assert_has(&computer.complaint(&[&["remote"], way].concat()), fix);
    }
    fs::remove_file(computer.root.join("bin/cloudflared")).unwrap();
    assert_has(&computer.complaint(&["remote", "cloudflare"]), "brew install cloudflared");
    assert_eq!((fs::read(computer.home.join("config.toml")).unwrap(), runs(&computer).len()), (before, 0));
    assert_eq!(computer.api().get("/v1/daemon")["tunnel"], Value::Null);
}

#[test]
fn what_the_user_serves_already_is_used_and_a_named_tunnel_keeps_its_address() {
    let mut computer = with_tunnels();
    computer.start(&[]);
    let ours = json!({"Handlers": {"/": {"Proxy": computer.contact()["url"]}}});
    situation(&computer, json!({"served": {"TCP": {"443": {}}, "Web": {"box.tail1234.ts.net:443": ours}}}));
    assert_has(&computer.output(&["remote", "tailscale"]), "https://box.tail1234.ts.net");
    assert_eq!(runs(&computer).len(), 0);

    let info = computer.json(&["remote", "https://me.example", "--cloudflare-tunnel", "mine"]);
    assert_eq!(
        (&info["addresses"][0]["url"], &info["addresses"][0]["temporary"]),
        (&json!("https://me.example"), &json!(false))
    );
    assert_eq!(runs(&computer)[0]["args"].as_array().unwrap().last().unwrap(), "mine");
}

#[test]
fn remote_takes_the_place_of_the_flags_through_a_restart() {
    let mut computer = with_tunnels();
    computer.start(&["--tunnel", "tailscale-funnel", "--public-url", "https://old.example"]);
    computer.output(&["remote", "off"]);
    assert_eq!(health_at(&computer, "https://old.example"), 403);
    computer.output(&["restart"]);
    let info = computer.api().get("/v1/daemon");
    assert_eq!((&info["tunnel"], info["addresses"].as_array().unwrap().len()), (&Value::Null, 1));
}
