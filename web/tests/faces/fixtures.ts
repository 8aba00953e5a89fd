import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClientCapabilities } from "@agentclientprotocol/sdk";
import { test as base, expect } from "@playwright/test";
import { faultIn } from "../support/acpSchema";
import { Daemon, scriptAgent } from "../support/daemon";
import { Editor } from "../support/editor";

export { expect };

const AGENTS = {
  script: ["--caps", "resume,image,embedded,http"],
  // It can neither load nor resume, and takes only text.
  plain: ["--quirk", "early-update"],
  models: ["--models", "small", "large", "retired"],
  steerable: ["--caps", "steer"],
  crashing: ["--start", "crash"],
  stranger: ["--start", "auth"],
};

/** One that a face may also start by itself: still on a free port, and with none of this computer's agents. */
export class FacesDaemon extends Daemon {
  private readonly journal = join(this.root, "journal");

  constructor() {
    super();
    const SHELL = join(this.root, "login-shell");
    writeFileSync(SHELL, `#!/bin/sh\necho Welcome\nPATH='${this.env.PATH}'\neval "$4"\n`, { mode: 0o755 });
    Object.assign(this.env, { SHELL });
    const agents = Object.entries(AGENTS).map(([id, flags]) =>
      scriptAgent(id, "--journal", this.journal, ...flags),
    );
    this.configure(`[server]\nlisten = "127.0.0.1:0"\n${agents.join("")}`);
  }

  /** The messages that its agents have been sent. */
  toAgents() {
    const lines = existsSync(this.journal) ? readFileSync(this.journal, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((entry) => entry.jsonrpc);
  }

  /** The parameters of each such request. */
  agentsGot(...methods: string[]) {
    return this.toAgents().flatMap(({ method, params }) => (methods.includes(method) ? [params] : []));
  }

  /** A file for the step `waitFor`, and the way to make it. */
  gate(name = "gate") {
    const path = join(this.root, name);
    return { path, open: () => writeFileSync(path, "") };
  }

  async stopReasons(session: string) {
    return (await this.events(session)).flatMap((event) =>
      event.type === "turn_ended" ? [event.stopReason] : [],
    );
  }
}

type Fixtures = {
  isRunning: boolean;
  daemon: FacesDaemon;
  openEditor: (agent?: keyof typeof AGENTS | "unknown", can?: ClientCapabilities) => Promise<Editor>;
  editor: Editor;
};

export const test = base.extend<Fixtures>({
  isRunning: [true, { option: true }],

  daemon: async ({ isRunning }, use, info) => {
    const daemon = new FacesDaemon();
    try {
      if (isRunning) await daemon.start();
      await use(daemon);
      if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
      // The agent's own requests are not in its journal, but it makes only these two.
      const faults = daemon.toAgents().flatMap((message) => {
        // ACP leaves methods that begin with an underscore to extensions.
        if (message.method?.startsWith("_")) return [];
        const asked = message.result?.action ? "elicitation/create" : "session/request_permission";
        const fault = faultIn(JSON.stringify(message), "client", () => asked);
        return fault ? [{ fault, message }] : [];
      });
      expect(faults).toEqual([]);
    } finally {
      await daemon.kill("SIGTERM");
      await daemon.cli("shutdown", "--yes");
      await daemon.close();
    }
  },

  openEditor: async ({ daemon }, use) => {
    const editors: Editor[] = [];
    await use((agent = "script", can = {}) => {
      const editor = new Editor(daemon, agent);
      editors.push(editor);
      return editor.initialize(can);
    });
    await Promise.all(editors.map((editor) => editor.close()));
  },

  editor: async ({ openEditor }, use) => use(await openEditor()),
});
