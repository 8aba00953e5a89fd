"""Stands in for `tailscale` and `cloudflared`, printing what their sources and docs say that they print.

The first argument says which. ~/tunnel.json holds the situation, and each run that stays is noted in ~/tunnel.journal.
"""
import json
import os
import pathlib
import sys
import time

program, *args = sys.argv[1:]
home = pathlib.Path.home()
situation = json.loads((home / "tunnel.json").read_text())


def stay():
    with open(home / "tunnel.journal", "a") as journal:
        journal.write(json.dumps({"pid": os.getpid(), "args": args}) + "\n")


def tailscale():
    if args == ["status", "--json"]:
        if situation.get("down"):
            sys.exit("failed to connect to local tailscaled; it doesn't appear to be running")
        return print(json.dumps({"BackendState": situation.get("state", "Running"), "Self": {"DNSName": "box.tail1234.ts.net."}}))
    if args == ["serve", "status", "--json"]:
        return print(json.dumps(situation.get("served", {})))
    if situation.get("denied"):
        sys.exit("sending serve config: Access denied: serve config denied")
    if situation.get("disabled"):
        return print("\nServe is not enabled on your tailnet.\nTo enable, visit:\n\n         https://login.tailscale.com/f/serve?node=n1\n")
    stay()
    where = "on the internet" if args[0] == "funnel" else "within your tailnet"
    print(f"Available {where}:\n\nhttps://box.tail1234.ts.net/\n|-- proxy {args[-1]}\n\nPress Ctrl+C to exit.", flush=True)
    time.sleep(300)


def cloudflared():
    if situation.get("down"):
        sys.exit('failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": dial tcp: no such host')
    if situation.get("denied"):
        sys.exit("2026-01-01T00:00:00Z ERR Cannot determine default origin certificate path. No file cert.pem")
    stay()
    quick = [
        "Thank you for trying Cloudflare Tunnel. It is subject to the terms (https://www.cloudflare.com/website-terms/)",
        "|  Your quick Tunnel has been created! Visit it at (it may take some time to be reachable):  |",
        f"|  https://some-words-{os.getpid()}.trycloudflare.com                                        |",
    ]
    protocol = args[args.index("--protocol") + 1] if "--protocol" in args else "quic"
    if protocol == "quic" and situation.get("udp_blocked"):
        sys.exit("2026-01-01T00:00:00Z ERR Failed to dial a quic connection: timeout: no recent network activity")
    for line in ([] if "run" in args else quick) + [f"Registered tunnel connection connIndex=0 protocol={protocol}"]:
        print("2026-01-01T00:00:00Z INF", line, file=sys.stderr, flush=True)
    time.sleep(300)


{"tailscale": tailscale, "cloudflared": cloudflared}[program]()
