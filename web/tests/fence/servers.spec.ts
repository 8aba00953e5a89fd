import { scriptAgent } from "../support/daemon";
import { expect } from "../support/fixtures";
import { say, script } from "../support/script";
import { fencedSession, test } from "./fixtures";

test("an agent that restarts for a new MCP server stays in its fence", async ({ daemon }) => {
  daemon.configure(scriptAgent("script", "--journal=/dev/null", "--caps=http,resume"));
  const session = await fencedSession(daemon);
  await daemon.prompt(session, script("Hello", say("Hello.")));
  await daemon.logs(session, (event) => event.type === "turn_ended");
  await daemon.cli("mcp", "add", "wiki", "https://wiki.test/mcp");
  await daemon.logs(session, (event) => event.type === "run_started" && event.opened === "resume");

  await daemon.prompt(session, script("Look", ["try", `cat ${daemon.home}/config.toml; echo done`]));
  const said = async () =>
    JSON.stringify((await daemon.events(session)).filter(({ type }) => type === "update"));
  await expect.poll(said).toMatch(/config\.toml: (No such file|Permission denied)/);
});
