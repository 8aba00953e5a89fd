import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Page } from "@playwright/test";
import { BINARY } from "../support/daemon";
import { expect } from "../support/fixtures";
import type { Phone } from "../support/phone";
import { PNG } from "../support/png";
import { which } from "../support/which";
import { type Conversation, GREETING } from "./conversation";
import type { RealDaemon } from "./realAgent";

export async function checkCommandsAndUsage(session: Conversation, command: string) {
  await expect
    .poll(async () => (await session.get("/commands")).commands)
    .toContainEqual(expect.objectContaining({ name: command }));
  await expect.poll(async () => (await session.get()).usage?.used).toBeGreaterThan(0);
  const { usage } = await session.get();
  expect(usage.size).toBeGreaterThan(usage.used);
}

export async function checkAttachments(session: Conversation, daemon: RealDaemon) {
  const note = `Greengage ${randomUUID()}`;
  const attachments = [
    await session.attach("plum.png", Buffer.from(PNG, "base64")),
    await session.attach("note.txt", note),
  ];
  const turn = await session.turn("Look at these.", attachments);
  expect(turn).toMatchObject({ stopReason: "end_turn", said: GREETING, notices: [] });
  const requests = daemon.kit.modelRequests();
  const heard = (text: string) => requests.some((request) => request.includes(text));
  expect({ image: heard(PNG), text: heard(note) }).toEqual({ image: true, text: true });
}

export async function checkQuestion(session: Conversation, daemon: RealDaemon) {
  const options = ["Damson", "Quince"].map((label) => ({ label, description: `${label} jam` }));
  const questions = [{ question: "Which jam?", header: "Jam", multiSelect: false, options }];
  const { approvalId } = await session.asks(`CALL AskUserQuestion ${JSON.stringify({ questions })}`);

  const [pending] = await daemon.approvals();
  expect(pending).toMatchObject({ id: approvalId, kind: "question", question: { message: "Which jam?" } });
  const field = pending?.question?.fields[0];
  expect(field).toMatchObject({ type: "choice", choices: [{ name: "Damson" }, { name: "Quince" }] });

  const content = { [`${field?.name}`]: field?.choices[1]?.value };
  await daemon.post(`/approvals/${approvalId}`, { decision: "allow", content });
  const { said } = await session.ending();
  expect(said).toMatch(/^result: .*Which jam\?.*Quince/s);
  expect(said).not.toContain("Damson");
}

/** The mock model says each result back, so the output is looked for on the call's own card. */
export async function checkOutput(session: Conversation, daemon: RealDaemon, phone: Phone, page: Page) {
  const file = join(daemon.work, "basket");
  writeFileSync(file, "item42\n");
  // Touching the file makes every agent ask.
  const command = `touch ${file} && cat ${file}`;
  await session.decide(await session.asks(`RUN ${command}`), "allow");
  await session.ending();

  await phone.open(`/sessions/${session.id}`);
  await phone.button(/basket.* Done$/).tap();
  await expect(page.locator(".output")).toContainText("item42");
  await page.goto("about:blank");

  // Python lends it a terminal.
  const inTerminal = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY, "attach", session.id];
  const terminal = spawn(which("python3") ?? "python3", inTerminal, { env: daemon.env });
  let screen = "";
  terminal.stdout.on("data", (data) => {
    screen += data;
  });
  try {
    // A call's output is indented under its tick, and an answer is not.
    await expect.poll(() => stripVTControlCharacters(screen)).toMatch(/✓ .*(\r?\n {2}.*)*\r?\n {2}item42/);
  } finally {
    terminal.kill();
  }
}

/** Every user of the computer can reach a loopback port, so each one must ask for a password. */
export async function checkListeners(daemon: RealDaemon, expectedPorts: number) {
  const { ports, sockets } = daemon.listeners();
  const status = async (port: number) => (await fetch(`http://127.0.0.1:${port}/session`)).status;
  expect(await Promise.all(ports.map(status))).toEqual(Array(expectedPorts).fill(401));

  // A name that begins with @ is no file, and so has no permissions.
  const isPrivate = (path: string) => [path, dirname(path)].some((it) => (statSync(it).mode & 0o077) === 0);
  expect(sockets.filter((path) => path.startsWith("@") || !isPrivate(path))).toEqual([]);
}

/** Gemini CLI offers its models only by `session/set_model`. */
export async function checkOlderModels(session: Conversation, daemon: RealDaemon) {
  const model = async () => (await session.get()).options.find(({ id }: { id: string }) => id === "model");
  const { choices, legacy } = await model();
  expect(legacy).toBe(true);
  const { value } = choices.find((choice: { value: string }) => /^gemini-.*flash/.test(choice.value));
  await session.post("options", { id: "model", value });
  await expect.poll(async () => (await model()).value).toBe(value);
  await session.turn("Which model is this?");
  expect(daemon.kit.modelRequests().at(-1)).toContain(`/models/${value}:`);
}
