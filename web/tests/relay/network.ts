import { execFile, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { until } from "../support/daemon";
import { need, Program } from "../support/program";

/** The server's address, and the only one that the computer and the phone have a route to. */
export const PUBLIC = "192.0.2.1";

/** Words with no spaces in them may share a string. */
type Command = [line: string, ...words: string[]];

/** A network namespace, with its own view of /etc/resolv.conf. */
export class Host {
  readonly programs: Program[] = [];
  private holder = new Program(spawn("unshare", ["--net", "--mount", "sh", "-c", "echo made >&2; exec cat"]));
  readonly pid = String(this.holder.process.pid);
  /** Put before a command, this runs it here. */
  readonly enter: [string, ...string[]] = [need("nsenter"), "--target", this.pid, "--net", "--mount"];

  constructor(private folder: string) {}

  async boot() {
    await this.holder.says("made");
    await this.run("ip link set lo up");
    for (const file of ["resolv.conf", "nsswitch.conf"]) {
      await this.run("mount --no-mtab --bind", join(this.folder, file), `/etc/${file}`);
    }
  }

  async run(...command: Command) {
    return (await promisify(execFile)(...this.prepare(command))).stdout;
  }

  start(...command: Command) {
    const program = new Program(spawn(...this.prepare(command)));
    program.process.stdout.resume();
    this.programs.push(program);
    return program;
  }

  listens(port: number) {
    return until(`a listener on port ${port}`, () => this.run(`ss -Hltn sport = :${port}`));
  }

  async close() {
    await Promise.all([...this.programs, this.holder].map((program) => program.kill("SIGKILL")));
  }

  private prepare([line, ...words]: Command) {
    const [nsenter, ...flags] = this.enter;
    const env = { PATH: process.env.PATH, HOME: this.folder };
    return [nsenter, [...flags, ...line.split(" "), ...words], { env }] as const;
  }
}

/** computer ── server ── phone. The server forwards nothing, and no cable leads anywhere else. */
export class Network {
  readonly folder = mkdtempSync(join(tmpdir(), "longleash-network-"));
  readonly computer = new Host(this.folder);
  readonly server = new Host(this.folder);
  readonly phone = new Host(this.folder);
  readonly hosts = [this.computer, this.server, this.phone];
  readonly addresses = { computer: "", phone: "" };

  private cables = 0;

  async boot() {
    writeFileSync(join(this.folder, "resolv.conf"), `nameserver ${PUBLIC}\n`);
    writeFileSync(join(this.folder, "nsswitch.conf"), "hosts: files dns\n");
    await Promise.all(this.hosts.map((host) => host.boot()));
    await this.server.run(`ip address add ${PUBLIC}/32 dev lo`);
    await this.plugIn("computer");
    await this.plugIn("phone");
  }

  /** As when a laptop joins another Wi-Fi: its old connections go silent, and nobody is told. */
  async moveComputer() {
    await this.computer.run("ip link delete eth0");
    await this.plugIn("computer");
  }

  async close() {
    await Promise.all(this.hosts.map((host) => host.close()));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private async plugIn(name: "computer" | "phone") {
    const [host, cable] = [this[name], ++this.cables];
    const [port, gateway, address] = [`port${cable}`, `10.1.${cable}.1`, `10.1.${cable}.2`];
    await this.server.run(`ip link add name ${port} up type veth peer name eth0 netns ${host.pid}`);
    await this.server.run(`ip address add ${gateway}/24 dev ${port}`);
    await host.run(`ip address add ${address}/24 dev eth0`);
    await host.run("ip link set eth0 up");
    await host.run(`ip route add ${PUBLIC} via ${gateway}`);
    this.addresses[name] = address;
  }
}
