import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Event } from "../../src/api/types";
import type { Daemon } from "../support/daemon";
import { expect } from "../support/fixtures";

export const GREETING = "Hello from the mock model.";
// Longer than `start_seconds`, so that a start that hangs is reported by the daemon.
const WAIT = { timeout: 150_000, intervals: [100] };

export function only<T extends Event["type"]>(type: T, events: Event[]) {
  return events.filter((event): event is Extract<Event, { type: T }> => event.type === type);
}

export function said(events: Event[]) {
  const chunks = only("update", events).filter(
    ({ update }) => update.sessionUpdate === "agent_message_chunk",
  );
  return chunks.map(({ update }) => update.content.text).join("");
}

/** One session, a turn at a time, through the API. */
export class Conversation {
  private seen = 0;

  constructor(
    protected readonly daemon: Daemon,
    readonly id: string,
  ) {}

  static async open(daemon: Daemon, agent: string, adopt?: string) {
    return new Conversation(daemon, (await daemon.post("/sessions", { agent, cwd: daemon.work, adopt })).id);
  }

  get(part = "") {
    return this.daemon.get(`/sessions/${this.id}${part}`);
  }

  post(action: string, body?: object) {
    return this.daemon.post(`/sessions/${this.id}/${action}`, body);
  }

  /** Uploads a file, and gives its id. */
  async attach(name: string, body: string | Uint8Array<ArrayBuffer>): Promise<string> {
    const { token } = JSON.parse(readFileSync(join(this.daemon.home, "daemon.json"), "utf8"));
    const url = `${this.daemon.url}/v1/sessions/${this.id}/attachments?name=${name}`;
    const response = await fetch(url, {
      method: "POST",
      body,
      headers: { Authorization: `Bearer ${token}` },
    });
    return (await response.json()).id;
  }

  async reaches(status: string) {
    const current = async () => (await this.get()).status;
    await expect.poll(current, WAIT).toBe(status);
  }

  async turn(text: string, attachments?: string[]) {
    await this.send(text, attachments);
    return this.ending();
  }

  /** Sends a prompt, and gives the approval that it leads to. */
  async asks(text: string) {
    await this.send(text);
    const events = await this.until("approval_requested", "turn_ended");
    const [approval] = only("approval_requested", events);
    if (!approval) throw new Error(`It did not ask:\n${JSON.stringify(events, null, 1)}`);
    return approval;
  }

  decide(approval: { approvalId: string }, decision: "allow" | "deny", optionId?: string) {
    return this.daemon.post(`/approvals/${approval.approvalId}`, { decision, optionId });
  }

  /** Denies with a reason, and gives the end of the turn that the reason joins or starts. */
  async steer(approval: { approvalId: string }, reason: string) {
    await this.daemon.post(`/approvals/${approval.approvalId}`, { decision: "deny", reason });
    await expect.poll(() => this.get(), WAIT).toMatchObject({ status: "idle", queue: [] });
    return only("turn_ended", await this.daemon.events(this.id)).at(-1);
  }

  /** Waits for the turn to end, and sums it up. */
  async ending() {
    const events = await this.until("turn_ended");
    return {
      stopReason: only("turn_ended", events)[0]?.stopReason,
      said: said(events),
      notices: only("notice", events).map(({ code, message }) => `${code}: ${message}`),
      opened: only("run_started", events)[0]?.opened,
    };
  }

  async latestTurn() {
    const started = only("turn_started", await this.daemon.events(this.id)).at(-1);
    if (!started) throw new Error("No turn has started");
    return started;
  }

  /** Oldest first. */
  async audit() {
    return (await this.daemon.get(`/audit?session=${this.id}&limit=100`)).entries.reverse();
  }

  async send(text: string, attachments?: string[]) {
    this.seen = (await this.daemon.events(this.id)).at(-1)?.seq ?? 0;
    await this.post("prompts", { text, attachments });
  }

  private async until(...types: Event["type"][]) {
    let events: Event[] = [];
    await expect(async () => {
      events = (await this.daemon.events(this.id)).filter(({ seq }) => seq > this.seen);
      if (!events.some(({ type }) => types.includes(type))) {
        throw new Error(`No ${types.join(" or ")} in:\n${JSON.stringify(events, null, 1)}`);
      }
    }).toPass(WAIT);
    return events;
  }
}
