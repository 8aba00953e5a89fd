// What runs on the relay's host.

import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { BINARY, until } from "../support/daemon";
import { need, type Program } from "../support/program";
import { type Network, PUBLIC } from "./network";
import { HAPROXY_CONFIG, unitArguments } from "./shipped";

export const DOMAIN = "relay.test";
export const INVITATION = randomBytes(16).toString("hex");

/** The only folder that a relay is told of. */
export const relayHome = (network: Network) => join(network.folder, "relay");

/** By the shipped unit's command. Its first byte written to any file would kill it. */
export async function startRelay(network: Network, ...flags: string[]) {
  const home = relayHome(network);
  mkdirSync(home, { recursive: true });
  writeFileSync(join(network.folder, "invitation"), `${INVITATION}\n`);
  const confined = ["-i", "-C", home, `HOME=${home}`, `TMPDIR=${home}`];
  const args = [...unitArguments(DOMAIN, network.folder), ...flags];
  const relay = network.server.start("prlimit --fsize=0 env", ...confined, BINARY, ...args);
  await relay.says("listens on");
  return relay;
}

/** HAProxy with the shipped config as it is, and a relay for each of its servers. */
export class Balancer {
  private addresses = readFileSync(HAPROXY_CONFIG, "utf8").match(/(?<=^ +server \w+ )\S+/gm) ?? [];
  private relays = new Map<string, Program>();

  constructor(private network: Network) {}

  async start() {
    const { server } = this.network;
    for (const address of this.addresses) {
      await server.run(`ip address add ${address.split(":")[0]}/32 dev lo`);
      await this.startRelay(address);
    }
    server.start(need("haproxy"), "-db", "-f", HAPROXY_CONFIG);
    await server.listens(443);
  }

  async startRelay(address: string) {
    this.relays.set(address, await startRelay(this.network, "--listen", address, "--proxy-protocol"));
  }

  async killRelay(address: string) {
    await this.relays.get(address)?.kill("SIGKILL");
  }

  /** The relays that have a connection on which they sent something, which a health check is not. */
  async inUse() {
    const used = [];
    for (const address of this.addresses) {
      const connections = await this.network.server.run(`ss -Hti state established src ${address}`);
      if (connections.includes("bytes_sent")) used.push(address);
    }
    return used;
  }
}

/** Records every packet on the server. Gives a function that ends it, and then reads what passed a filter. */
export async function startCapture({ server, folder }: Network) {
  const tcpdump = server.start(need("tcpdump"), ..."-i any -B 32768 -U -w -".split(" "));
  const packets: Buffer[] = [];
  tcpdump.process.stdout.on("data", (data) => packets.push(data));
  await tcpdump.says("listening on");

  return async () => {
    // The kernel hands packets over late. Once this one is through, so are all before it.
    const last = randomBytes(8).toString("hex");
    await server.run("bash -c", `echo ${last} > /dev/udp/${PUBLIC}/53`);
    await until("the last packet", () => Buffer.concat(packets).includes(last));
    await tcpdump.kill("SIGTERM");
    if (!/^0 packets dropped by kernel/m.test(tcpdump.log))
      throw new Error(`It missed some:\n${tcpdump.log}`);

    const file = join(folder, "capture.pcap");
    writeFileSync(file, Buffer.concat(packets));
    return (filter = "") => buffer(server.start("tcpdump -w - -r", file, filter).process.stdout);
  };
}
