import { pick } from "../../support/editor";
import { ask, say, script, shell, waitFor } from "../../support/script";
import { expect, test } from "../fixtures";

const CUT = { code: -32603, message: expect.stringContaining("daemon stopped") };

test.describe("with no daemon", () => {
  test.use({ isRunning: false });

  test("it starts one, off its stdout, and a turn outlives the editor", async ({ daemon, editor }) => {
    await daemon.find();
    const [session, gate] = [await editor.session(), daemon.gate()];
    void editor.prompt(session, script("Work", say("Begun"), waitFor(gate.path)));
    await editor.shows(session, "agent: Begun");
    // This returns only if the daemon holds none of the editor's pipes.
    await editor.close();
    expect(editor.stderr).toContain("Started the daemon");

    gate.open();
    await expect.poll(() => daemon.stopReasons(session)).toEqual(["end_turn"]);
  });

  test("settings that keep it from starting are the error of a new session", async ({
    daemon,
    openEditor,
  }) => {
    daemon.configure('[server]\nlisten = "127.0.0.1:0"\nlissen = 1');
    await expect((await openEditor()).begin()).rejects.toThrow(/config\.toml.*lissen/s);
  });
});

test("it rides out a restart, between turns and in one", async ({ daemon, editor }) => {
  const session = await editor.session();
  await editor.prompt(session, script("One", say("Before")));
  await daemon.restart();
  await daemon.prompt(session, script("Two", say("After")));
  await editor.shows(session, "agent: Before", "user: Two", "agent: After");

  const turn = editor.prompt(session, script("Three", ask(shell("make"))));
  const request = await editor.permission();
  await daemon.restart();
  request.answer(pick("allow"));
  expect(await turn).toBe("end_turn");
  expect(editor.conversation(session).at(-1)).toBe("agent: After[allow_once]");
  expect(editor.permissions).toHaveLength(1);
});

test("a daemon that is killed in mid-turn is started again, and the turn goes on", async ({
  daemon,
  editor,
}) => {
  const session = await editor.session();
  const turn = editor.prompt(session, script("Work", say("Begun"), ask(shell("make")), say("Ended")));
  const request = await editor.permission();
  await daemon.kill("SIGKILL");
  request.answer(pick("allow"));
  expect(await turn).toBe("end_turn");
  await editor.shows(session, "agent: Begun[allow_once]Ended");
  await daemon.find();
  expect(await daemon.stopReasons(session)).toEqual(["end_turn"]);
});

test("a turn that a shutdown cuts is an error", async ({ daemon, editor }) => {
  const session = await editor.session();
  const cut = editor.prompt(session, script("Work", ask(shell("make"))));
  const request = await editor.permission();
  await daemon.kill("SIGTERM");
  expect(await cut).toEqual(CUT);
  await expect.poll(request.withdrawn).toBe(true);
  expect(await editor.prompt(session, "Go on")).toBe("end_turn");
});
