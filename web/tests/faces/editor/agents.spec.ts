import { say, script, update } from "../../support/script";
import { expect, test } from "../fixtures";

test("capabilities are the agent's, but any agent's sessions list, load and resume", async ({
  openEditor,
}) => {
  for (const [agent, can] of [
    ["script", true],
    ["plain", false],
  ] as const) {
    const { greeting } = await openEditor(agent);
    expect(greeting).toMatchObject({ protocolVersion: 1, authMethods: [] });
    expect(greeting.agentCapabilities).toEqual({
      loadSession: true,
      sessionCapabilities: { list: {}, resume: {} },
      promptCapabilities: { image: can, audio: false, embeddedContext: can },
      mcpCapabilities: { http: can, sse: false },
    });
  }
});

test("an agent that can't start says why, and leaves no session", async ({ daemon, openEditor }) => {
  for (const [agent, code, cause] of [
    ["crashing", -32603, "stdin is not a terminal"],
    ["stranger", -32000, "Authentication required"],
    ["unknown", -32602, '"unknown"'],
  ] as const) {
    const editor = await openEditor(agent);
    await expect(editor.begin()).rejects.toMatchObject({ code, message: expect.stringContaining(cause) });
  }
  expect((await daemon.get("/sessions")).sessions).toEqual([]);
});

test("a mode is chosen in the editor, on the phone, or by the agent", async ({
  daemon,
  editor,
  openEditor,
}) => {
  const { sessionId, modes } = await editor.begin();
  expect(modes).toMatchObject({ currentModeId: "auto", availableModes: [{ id: "auto" }, { id: "careful" }] });
  const shown = () => editor.updates(sessionId, "current_mode_update").at(-1)?.currentModeId;
  const choose = (modeId: string) => editor.agent.request("session/set_mode", { sessionId, modeId });

  await choose("careful");
  expect(daemon.agentsGot("session/set_mode")).toMatchObject([{ modeId: "careful" }]);
  expect((await daemon.get(`/sessions/${sessionId}`)).options).toMatchObject([{ value: "careful" }]);
  await expect(choose("reckless")).rejects.toMatchObject({ code: -32602 });

  await daemon.post(`/sessions/${sessionId}/options`, { id: "mode", value: "auto" });
  await expect.poll(shown).toBe("auto");
  await editor.prompt(
    sessionId,
    script("Switch", update("current_mode_update", { currentModeId: "careful" }), say("ok")),
  );
  await expect.poll(shown).toBe("careful");

  await daemon.post(`/sessions/${sessionId}/stop`);
  await daemon.reaches(sessionId, "asleep");
  await choose("auto");
  expect((await (await openEditor()).load(sessionId)).modes?.currentModeId).toBe("auto");
});

test("a model is chosen in the editor or on the phone, and a refusal is an error", async ({
  daemon,
  openEditor,
}) => {
  const editor = await openEditor("models");
  const { sessionId, configOptions } = await editor.begin();
  const model = (currentValue: string) =>
    expect.objectContaining({ id: "model", category: "model", currentValue });
  const choose = (value: string) =>
    editor.agent.request("session/set_config_option", { sessionId, configId: "model", value });
  expect(configOptions).toContainEqual(model("small"));

  expect((await choose("large")).configOptions).toContainEqual(model("large"));
  expect((await choose("large")).configOptions).toContainEqual(model("large"));
  expect((await daemon.get(`/sessions/${sessionId}`)).options).toContainEqual(
    expect.objectContaining({ id: "model", value: "large" }),
  );
  await expect(choose("retired")).rejects.toThrow("That model is retired");

  await daemon.post(`/sessions/${sessionId}/options`, { id: "model", value: "small" });
  await expect
    .poll(() => editor.updates(sessionId, "config_option_update").at(-1)?.configOptions)
    .toContainEqual(model("small"));
});
