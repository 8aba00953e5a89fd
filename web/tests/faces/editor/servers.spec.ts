import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { McpServer } from "@agentclientprotocol/sdk";
import { allCommandLines } from "../../support/processes";
import { say, script } from "../../support/script";
import { expect, type FacesDaemon, test } from "../fixtures";

const local = (name: string, value = "on"): McpServer => ({
  name,
  command: "/opt/server",
  args: [],
  env: [{ name: "API_TOKEN", value }],
});
const remote = (token: string): McpServer => ({
  type: "http",
  name: "tickets",
  url: "https://tickets.example/mcp",
  headers: [{ name: "Authorization", value: `Bearer ${token}` }],
});

/** What the agent was given, at each start. */
const handed = (daemon: FacesDaemon) =>
  daemon.agentsGot("session/new", "session/resume").map(({ mcpServers }) => mcpServers);

test("servers reach the agent at each start, and new ones restart it", async ({
  daemon,
  editor,
  openEditor,
}) => {
  const [first, second] = [[local("files"), remote("abc")], [local("search")]];
  const session = await editor.session(first);
  await editor.prompt(session, "Hello");
  await editor.prompt(session, "The same servers need no restart");
  expect(handed(daemon)).toEqual([first]);

  await daemon.post(`/sessions/${session}/stop`);
  await daemon.reaches(session, "asleep");
  await editor.close();
  await daemon.prompt(session, "Woken from the phone");
  await expect.poll(() => daemon.stopReasons(session)).toHaveLength(3);
  expect(handed(daemon)).toEqual([first, first]);

  const later = await openEditor();
  await later.load(session, second);
  expect(await later.prompt(session, "With new servers")).toBe("end_turn");
  expect(handed(daemon)).toEqual([first, first, second]);

  await daemon.restart();
  expect(await later.prompt(session, "After a restart")).toBe("end_turn");
  expect(handed(daemon)).toEqual([first, first, second]);
  await daemon.post(`/sessions/${session}/stop`);
  expect(await later.prompt(session, "Woken by the new daemon")).toBe("end_turn");
  expect(handed(daemon)).toEqual([first, first, second, second]);

  await later.load(session, []);
  await daemon.post(`/sessions/${session}/stop`);
  expect(await later.prompt(session, "With none")).toBe("end_turn");
  expect(handed(daemon).at(-1)).toEqual([]);
});

test("a notice names the servers that an agent goes without", async ({ daemon, openEditor }) => {
  const editor = await openEditor("plain", { session: { notices: {} } });
  const session = await editor.session([local("files"), remote("abc")]);
  const notices = () => editor.updates(session, "notice").map((it) => it.description ?? it.title);
  await editor.prompt(session, "Hello");
  await editor.load(session, [local("search")]);
  await editor.prompt(session, "It can't resume");

  expect(handed(daemon)).toEqual([[local("files")]]);
  await expect
    .poll(notices)
    .toEqual([
      expect.stringContaining("without: tickets"),
      expect.stringContaining("forget this conversation"),
    ]);
});

test("their secrets are in no event, trace, log, file or command line", async ({ daemon, editor }) => {
  const secrets = Array.from({ length: 4 }, () => randomUUID());
  const [variable, header, argument, query] = secrets as [string, string, string, string];
  const servers = [
    { ...local("files", variable), args: ["--password", argument] },
    { ...remote(header), url: `https://tickets.example/mcp?key=${query}` },
  ];
  const session = await editor.session(servers);
  const commandLines = allCommandLines();
  expect(commandLines).toContain(daemon.root);

  // The agent's journal holds what it was sent, so it can complain of that with no secret in the prompt.
  const complain = `echo Cannot connect: $(grep session/new ${daemon.root}/journal)`;
  const failure = await editor.prompt(session, script("Crash", say("."), ["sh", complain], ["exit", 1]));
  expect(failure).toMatchObject({ message: expect.stringMatching(/Cannot connect.*\[secret\]/s) });
  expect(handed(daemon)).toEqual([servers]);

  const files = readdirSync(daemon.home, { recursive: true, withFileTypes: true }).filter((it) =>
    it.isFile(),
  );
  const places = {
    commandLines,
    failure: JSON.stringify(failure),
    events: JSON.stringify(await daemon.events(session)),
    trace: JSON.stringify(await daemon.get(`/sessions/${session}/trace`)),
    log: daemon.log + editor.stderr,
    files: files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join(),
  };
  expect(places.trace).toContain("tickets");
  expect(places.files).toContain("Cannot connect");
  const leaks = Object.entries(places).flatMap(([place, text]) =>
    Object.entries({ variable, header, argument, query })
      .filter(([, secret]) => text.includes(secret))
      .map(([name]) => `${name} in ${place}`),
  );
  expect(leaks).toEqual([]);
});
