import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { userInfo } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Daemon, REPOSITORY, until } from "../support/daemon";
import { freePort } from "../support/program";
import { which } from "../support/which";

export type Program = "nginx" | "caddy";

const NAME = "computer.test";

interface Place {
  folder: string;
  port: number;
  upstream: string;
}

/** A file of docs/proxies, with its example values replaced. */
function shipped(name: string, replacements: Record<string, string>) {
  let text = readFileSync(join(REPOSITORY, "docs/proxies", name), "utf8");
  for (const [example, value] of Object.entries(replacements)) {
    if (!text.includes(example)) throw new Error(`${name} no longer holds ${example}`);
    text = text.replaceAll(example, value);
  }
  return text;
}

// Each writes the shipped site inside settings that confine the program to its folder, and gives its arguments.
const SET_UP: Record<Program, (place: Place) => string[]> = {
  nginx({ folder, port, upstream }) {
    const site = shipped("nginx.conf", {
      "/etc/letsencrypt/live/longleash.example.com": folder,
      "longleash.example.com": NAME,
      "listen 443": `listen 127.0.0.1:${port}`,
      "127.0.0.1:7433": upstream,
    });
    const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (use) => `${use}_temp_path ${use};`,
    );
    const process = `daemon off; user ${userInfo().username}; pid nginx.pid; events {}`;
    writeFileSync(
      join(folder, "nginx.conf"),
      `${process} http { access_log off; ${spools.join(" ")}\n${site}}`,
    );
    return ["-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  },

  caddy({ folder, port, upstream }) {
    const site = shipped("Caddyfile", {
      "# tls ": "tls ",
      "/etc/ssl/longleash": folder,
      "longleash.example.com": `${NAME}:${port}`,
      "127.0.0.1:7433": upstream,
    });
    const options = ["admin off", "auto_https off", "skip_install_trust", "default_bind 127.0.0.1"];
    writeFileSync(join(folder, "Caddyfile"), `{\n${options.join("\n")}\n}\n${site}`);
    return ["run", "--config", "Caddyfile"];
  },
};

function find(program: Program) {
  const found = which(program) ?? `/usr/sbin/${program}`;
  if (!existsSync(found)) throw new Error(`Install ${program}: these tests run the real one`);
  return found;
}

function makeCertificate(folder: string) {
  const key = "-newkey rsa:2048 -nodes -keyout privkey.pem";
  const args = `req -x509 ${key} -out fullchain.pem -subj /CN=${NAME} -addext subjectAltName=DNS:${NAME}`;
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "pipe" });
  return readFileSync(join(folder, "fullchain.pem"));
}

/** The real nginx or Caddy in front of a daemon, on loopback. */
export class ReverseProxy {
  url = "";

  private port = 0;
  private certificate?: Buffer;
  private process?: ChildProcess;

  async start(program: Program, daemon: Daemon) {
    const folder = join(daemon.root, program);
    mkdirSync(folder);
    this.certificate = makeCertificate(folder);
    this.port = await freePort();
    this.url = `https://${NAME}:${this.port}`;

    const args = SET_UP[program]({ folder, port: this.port, upstream: new URL(daemon.url).host });
    const child = spawn(find(program), args, { cwd: folder, env: { HOME: folder } });
    this.process = child;
    let log = "";
    child.stderr.on("data", (data) => {
      log += data;
    });
    await until(`${program} to listen`, () => {
      if (child.exitCode !== null) throw new Error(`${program} exited:\n${log}`);
      return this.call("GET", "/health").catch(() => undefined);
    });
  }

  async stop() {
    if (this.process?.exitCode !== null) return;
    // On SIGTERM, Caddy would wait for open streams. nginx needs it, to take its worker along.
    this.process.kill(this.process.spawnfile.endsWith("caddy") ? "SIGKILL" : "SIGTERM");
    await once(this.process, "exit");
  }

  async call(method: string, path: string, headers: Record<string, string> = {}, body?: Buffer | string) {
    const sent = request({
      method,
      path,
      host: "127.0.0.1",
      port: this.port,
      ca: this.certificate,
      agent: false,
      headers: { Host: new URL(this.url).host, ...headers },
    });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      sent.on("response", resolve).on("error", reject).end(body);
      sent.on("upgrade", (accepted, socket) => {
        socket.destroy();
        resolve(accepted);
      });
    });
    const status = response.statusCode;
    return { status, body: status === 101 ? Buffer.of() : await buffer(response) };
  }
}
