// Running a real server or tool for a test.

import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { until } from "./daemon";
import { which } from "./which";

export function need(program: string) {
  const found = which(program);
  if (!found) throw new Error(`Install ${program}: these tests run the real one`);
  return found;
}

export class Program {
  log = "";

  constructor(readonly process: ChildProcessWithoutNullStreams) {
    process.stderr.on("data", (data) => {
      this.log += data;
    });
  }

  get running() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  says(text: string) {
    return until(`"${text}"`, () => {
      if (!this.running) throw new Error(`${this.process.spawnargs.join(" ")} exited:\n${this.log}`);
      return this.log.includes(text);
    });
  }

  async kill(signal: NodeJS.Signals) {
    if (!this.running) return;
    this.process.kill(signal);
    await once(this.process, "close");
  }
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
