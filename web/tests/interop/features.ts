import { randomUUID } from "node:crypto";
import { expect } from "../support/fixtures";
import { PNG } from "../support/png";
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
