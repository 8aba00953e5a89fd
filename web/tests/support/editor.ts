import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { expect } from "@playwright/test";
import { faultIn } from "./acpSchema";
import { BINARY, type Daemon, until } from "./daemon";

/** A request of ours that the editor shows. */
interface Dialog<Params, Answer> {
  params: Params;
  answer: (answer: Answer) => void;
  withdrawn: () => boolean;
}

export const pick = (optionId: string): acp.RequestPermissionResponse => ({
  outcome: { outcome: "selected", optionId },
});

/** ACP's official SDK on `longleash acp`. Closing it checks all that it was sent against ACP's schema. */
export class Editor {
  readonly agent: acp.ClientContext;
  greeting!: acp.InitializeResponse;
  /** In order: each response as its method, each update as its kind, and each other message as its method. */
  readonly heard: string[] = [];
  readonly permissions: Dialog<acp.RequestPermissionRequest, acp.RequestPermissionResponse>[] = [];
  readonly forms: Dialog<acp.CreateElicitationRequest, acp.CreateElicitationResponse>[] = [];
  stderr = "";

  private readonly child: ChildProcessWithoutNullStreams;
  private readonly closed: Promise<unknown>;
  private readonly notifications: acp.SessionNotification[] = [];
  private readonly asked = new Map<unknown, string>();
  private readonly faults: string[] = [];
  private updatesSent = 0;

  constructor(
    private readonly daemon: Daemon,
    agent: string,
  ) {
    const child = spawn(BINARY, ["acp", "--agent", agent], { env: daemon.env, cwd: daemon.work });
    this.child = child;
    child.stderr.on("data", (data) => {
      this.stderr += data;
    });
    // A late answer to a request may find it gone.
    child.stdin.on("error", () => {});
    createInterface(child.stdout).on("line", (line) => this.check(line));
    const input = new WritableStream<Uint8Array>({ write: (bytes) => this.send(bytes) });
    const connection = acp
      .client({ name: "test editor" })
      .onNotification("session/update", ({ params }) => void this.notifications.push(params))
      .onRequest("session/request_permission", (request) => show(this.permissions, request))
      .onRequest("elicitation/create", (request) => show(this.forms, request))
      .connect(acp.ndJsonStream(input, Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));
    this.agent = connection.agent;
    this.closed = Promise.all([once(child, "close"), connection.closed]);
  }

  async initialize(clientCapabilities: acp.ClientCapabilities = {}) {
    const clientInfo = { name: "zed", title: "Zed", version: "1" };
    this.greeting = await this.agent.request("initialize", {
      protocolVersion: 1,
      clientCapabilities,
      clientInfo,
    });
    return this;
  }

  begin(mcpServers: acp.McpServer[] = []) {
    return this.agent.request("session/new", { cwd: this.daemon.work, mcpServers });
  }

  async session(mcpServers?: acp.McpServer[]) {
    return (await this.begin(mcpServers)).sessionId;
  }

  load(sessionId: string, mcpServers: acp.McpServer[] = []) {
    return this.agent.request("session/load", { sessionId, cwd: this.daemon.work, mcpServers });
  }

  /** Gives the stop reason, or the error. */
  prompt(sessionId: string, text: string, ...blocks: acp.ContentBlock[]) {
    return this.agent
      .request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...blocks] })
      .then(
        ({ stopReason }) => stopReason,
        ({ code, message }: acp.RequestError) => ({ code, message }),
      );
  }

  cancel(sessionId: string) {
    return this.agent.notify("session/cancel", { sessionId });
  }

  updates<Kind extends acp.SessionUpdate["sessionUpdate"]>(session: string, ...kinds: Kind[]) {
    const all = this.notifications.filter(({ sessionId }) => sessionId === session).map((it) => it.update);
    return all.filter((update): update is Extract<acp.SessionUpdate, { sessionUpdate: Kind }> =>
      kinds.includes(update.sessionUpdate as Kind),
    );
  }

  /** The messages on show, such as `["user: Hello", "agent: Hi"]`. A user's is cut to its first line. */
  conversation(session: string) {
    const messages: { who: string; id: unknown; text: string }[] = [];
    for (const chunk of this.updates(session, "user_message_chunk", "agent_message_chunk")) {
      const [who, id] = [chunk.sessionUpdate.replace("_message_chunk", ""), chunk.messageId];
      const text = chunk.content.type === "text" ? chunk.content.text : `<${chunk.content.type}>`;
      const last = messages.at(-1);
      if (last?.who === who && last.id === id) last.text += text;
      else messages.push({ who, id, text });
    }
    return messages.map(({ who, text }) => `${who}: ${text.replace(/\nSCRIPT.*/, "")}`);
  }

  shows(session: string, ...messages: unknown[]) {
    return expect.poll(() => this.conversation(session), { intervals: [20] }).toEqual(messages);
  }

  permission(nth = 0) {
    return until("a request for permission", () => this.permissions[nth]);
  }

  form(nth = 0) {
    return until("a form", () => this.forms[nth]);
  }

  async close() {
    this.child.stdin.end();
    await this.closed;
    expect(this.faults).toEqual([]);
    expect(this.notifications.length, "the updates that the SDK took").toBe(this.updatesSent);
    expect(this.child.exitCode, this.stderr).toBe(0);
  }

  private send(bytes: Uint8Array) {
    const { id, method } = JSON.parse(Buffer.from(bytes).toString());
    if (method && id !== undefined) this.asked.set(id, method);
    this.child.stdin.write(bytes);
  }

  private check(line: string) {
    const fault = faultIn(line, "agent", (id) => this.asked.get(id));
    if (fault) return void this.faults.push(`${fault}, in ${line.slice(0, 1000)}`);
    const { id, method, params } = JSON.parse(line);
    this.heard.push(params?.update?.sessionUpdate ?? method ?? this.asked.get(id));
    if (!method) this.asked.delete(id);
    if (method === "session/update") this.updatesSent++;
  }
}

/** It stays answerable once withdrawn, as in an editor that ignores that. */
function show<Params, Answer>(
  dialogs: Dialog<Params, Answer>[],
  { params, signal }: { params: Params; signal: AbortSignal },
) {
  return new Promise<Answer>((answer) => dialogs.push({ params, answer, withdrawn: () => signal.aborted }));
}
