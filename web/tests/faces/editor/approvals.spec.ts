import { pick } from "../../support/editor";
import { ask, hang, question, say, script, shell, update, waitFor } from "../../support/script";
import { expect, test } from "../fixtures";

const asks = (command: string) => script("Ask", ask(shell(command)));

test("a request is in the editor and the inbox at once, and the first answer wins", async ({
  daemon,
  editor,
}) => {
  const session = await editor.session();

  await test.step("the editor's", async () => {
    const turn = editor.prompt(session, asks("make"));
    const [request, approval] = [await editor.permission(), await daemon.nextApproval()];
    expect(request.params).toMatchObject({ sessionId: session, toolCall: shell("make") });
    expect(request.params.options.map(({ kind }) => kind)).toEqual([
      "allow_once",
      "allow_always",
      "reject_once",
    ]);
    request.answer(pick("deny"));
    expect(await turn).toBe("end_turn");
    await expect(daemon.post(`/approvals/${approval.id}`, { decision: "allow" })).rejects.toThrow("409");
    expect(await daemon.logs(session, (event) => event.type === "approval_resolved")).toMatchObject({
      by: "Zed",
    });
  });

  await test.step("the phone's", async () => {
    const turn = editor.prompt(session, asks("make"));
    const request = await editor.permission(1);
    await daemon.allowNext();
    await expect.poll(request.withdrawn).toBe(true);
    request.answer(pick("always"));
    expect(await turn).toBe("end_turn");
  });

  await test.step("a dismissal is none", async () => {
    const turn = editor.prompt(session, asks("make"));
    (await editor.permission(2)).answer({ outcome: { outcome: "cancelled" } });
    // Its orders are obeyed in turn, so the dismissal has been too.
    await editor.agent.request("session/set_mode", { sessionId: session, modeId: "careful" });
    await daemon.allowNext();
    expect(await turn).toBe("end_turn");
  });

  await editor.shows(session, "agent: [reject_once][allow_once][allow_once]");
  expect((await daemon.get("/policy")).rules).toEqual([]);
});

test("one that waited before the load is offered after it, to each editor", async ({
  daemon,
  openEditor,
}) => {
  const session = await daemon.session(asks("make"));
  await daemon.nextApproval();
  const [one, other] = [await openEditor(), await openEditor()];
  await Promise.all([one.load(session), other.load(session)]);
  const [answered, left] = [await one.permission(), await other.permission()];
  expect(one.heard.indexOf("session/request_permission")).toBeGreaterThan(one.heard.indexOf("session/load"));

  answered.answer(pick("allow"));
  await expect.poll(left.withdrawn).toBe(true);
  await other.shows(session, "user: Ask", "agent: [allow_once]");
  expect(await daemon.approvals()).toEqual([]);
});

test('"always" saves a rule of ours, and the agent is allowed only once', async ({ daemon, editor }) => {
  const session = await editor.session();
  const turn = editor.prompt(session, script("Twice", ask(shell("cargo test")), ask(shell("cargo test"))));
  const request = await editor.permission();
  expect(request.params.options[1]).toMatchObject({
    optionId: "always",
    name: expect.stringContaining("cargo test"),
  });
  request.answer(pick("always"));

  expect(await turn).toBe("end_turn");
  await editor.shows(session, "agent: [allow_once][allow_once]");
  expect(editor.permissions).toHaveLength(1);
  expect((await daemon.get("/policy")).rules).toMatchObject([
    { rule: { action: "allow", command: "cargo test" } },
  ]);
});

test("a request that the agent adds to is asked anew, and a cancel withdraws it", async ({
  daemon,
  editor,
}) => {
  const [session, gate] = [await editor.session(), daemon.gate()];
  const call = { toolCallId: "call", kind: "execute", title: "Build" };
  const more = { toolCallId: "call", rawInput: { command: "make clean" } };
  const turn = editor.prompt(
    session,
    script("Change", ["post", "p", call], waitFor(gate.path), update("tool_call_update", more), hang),
  );
  const stale = await editor.permission();
  gate.open();
  const fresh = await editor.permission(1);
  expect(fresh.params.toolCall).toMatchObject({ ...call, ...more });
  expect(stale.withdrawn()).toBe(true);

  stale.answer(pick("allow"));
  await editor.cancel(session);
  expect(await turn).toBe("cancelled");
  await expect.poll(fresh.withdrawn).toBe(true);
  const answers = () => daemon.toAgents().filter(({ id }) => id === "p");
  await expect.poll(answers).toMatchObject([{ result: { outcome: { outcome: "cancelled" } } }]);
});

test("an agent's own choices are offered, and the one picked reaches it", async ({ daemon, editor }) => {
  const options = [
    { optionId: "deny", name: "Yes, and review each edit", kind: "allow_once" },
    { optionId: "auto", name: "Yes, and accept edits", kind: "allow_once" },
    { optionId: "stay", name: "Keep planning", kind: "reject_once" },
  ];
  const toolCall = { toolCallId: "plan", kind: "switch_mode", title: "Leave plan mode?" };
  const leave = script("Plan", ["call", "session/request_permission", { toolCall, options }]);
  const turn = editor.prompt(await editor.session(), leave);
  const { params, answer } = await editor.permission();
  expect(params.options.map(({ name }) => name)).toEqual([options[0]?.name, options[1]?.name, "Deny"]);
  answer(pick(`${params.options[0]?.optionId}`));
  await turn;
  expect(daemon.toAgents().at(-1).result).toEqual(pick("deny"));
});

const FIELDS = {
  target: { type: "string", title: "Target", oneOf: [{ const: "prod", title: "Production" }] },
  regions: { type: "array", items: { anyOf: [{ const: "icn", title: "Seoul" }] }, minItems: 1 },
  replicas: { type: "integer", minimum: 1, maximum: 5, default: 2 },
  share: { type: "number", maximum: 0.5 },
  notify: { type: "boolean", default: true },
  day: { type: "string", description: "When", format: "date" },
};
const DEPLOY = script("Deploy", question("Where to?", FIELDS, ["target"]), say("ok"));

test("a question is a form in an editor that has them", async ({ daemon, openEditor }) => {
  const editor = await openEditor("script", { elicitation: { form: {} } });
  const session = await editor.session();
  const content = {
    target: "prod",
    regions: ["icn"],
    replicas: 3,
    share: 0.25,
    notify: false,
    day: "2027-01-08",
  };

  const submitted = editor.prompt(session, DEPLOY);
  const form = await editor.form();
  const requestedSchema = { properties: FIELDS, required: ["target"] };
  expect(form.params).toMatchObject({
    sessionId: session,
    mode: "form",
    message: "Where to?",
    requestedSchema,
  });
  form.answer({ action: "accept", content });
  await submitted;

  const declined = editor.prompt(session, DEPLOY);
  (await editor.form(1)).answer({ action: "decline" });
  await declined;

  const unfit = editor.prompt(session, DEPLOY);
  (await editor.form(2)).answer({ action: "accept", content: { target: "moon" } });
  await expect
    .poll(() => JSON.stringify(editor.updates(session, "tool_call")))
    .toContain("still waits in the app");
  await daemon.post(`/approvals/${(await daemon.nextApproval()).id}`, { decision: "allow", content });
  await unfit;

  expect(daemon.toAgents().flatMap(({ result }) => result ?? [])).toEqual([
    { action: "accept", content },
    { action: "decline" },
    { action: "accept", content },
  ]);
});

test("any other editor is told where to answer, by a notice or a card", async ({
  daemon,
  editor,
  openEditor,
}) => {
  const session = await editor.session();
  const modern = await openEditor("script", { session: { notices: {} }, elicitation: { url: {} } });
  await modern.load(session);
  const turn = editor.prompt(session, DEPLOY);

  const told = /Answer it in the app.*Where to\?/;
  await expect.poll(() => JSON.stringify(editor.updates(session, "tool_call"))).toMatch(told);
  await expect.poll(() => JSON.stringify(modern.updates(session, "notice"))).toMatch(told);
  await daemon.post(`/approvals/${(await daemon.nextApproval()).id}`, {
    decision: "allow",
    content: { target: "prod" },
  });
  expect(await turn).toBe("end_turn");
  expect([...editor.forms, ...modern.forms, ...editor.updates(session, "notice")]).toEqual([]);
});
