import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PYTHON, REPOSITORY } from "../support/daemon";
import { expect } from "../support/fixtures";
import { Conversation, only, said } from "./conversation";
import { AGENTS } from "./policyAgents";
import { PATIENT, type RealDaemon, test } from "./realAgent";

// Gemini CLI takes a longer run of ticks for a loop, and ends the turn.
const SECONDS = 3;
const TICKS = "tick ".repeat(5 * SECONDS);

const journal = (daemon: RealDaemon) => join(daemon.root, "mcp.journal");

function listServer(daemon: RealDaemon) {
  const args = JSON.stringify([join(REPOSITORY, "testkit/script_mcp.py"), journal(daemon)]);
  const command = JSON.stringify(PYTHON);
  daemon.configure(`${PATIENT}[mcp.shop]\ncommand = ${command}\nargs = ${args}\ntools = { "*" = "allow" }\n`);
}

/** The tool of each call that has reached the server. */
function calls(daemon: RealDaemon) {
  const lines = readFileSync(journal(daemon), "utf8").split("\n").slice(0, -1);
  const messages = lines.map((line) => JSON.parse(line));
  return messages.filter(({ method }) => method === "tools/call").map(({ params }) => params.name);
}

async function crash(daemon: RealDaemon) {
  await daemon.kill("SIGKILL");
  await daemon.start();
}

for (const { preset, installed } of AGENTS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("goes on through crashes of the daemon", async ({ daemon }) => {
      listServer(daemon);
      if (preset === "gemini") {
        const trust = JSON.stringify({ [daemon.work]: "TRUST_FOLDER" });
        writeFileSync(join(daemon.root, ".gemini/trustedFolders.json"), trust);
      }
      const session = await Conversation.open(daemon, preset);
      const events = () => daemon.events(session.id);
      await session.reaches("idle");
      const agent = daemon.agentPid();

      await test.step("in mid-stream", async () => {
        await session.send(`Quince.\nSLOW ${SECONDS}`);
        await expect.poll(async () => said(await events()), { intervals: [50] }).toContain("tick");
        await crash(daemon);
        const turn = await session.ending();
        expect({ ...turn, said: turn.said.trim() }).toMatchObject({
          stopReason: "end_turn",
          said: TICKS.trim(),
          notices: [],
        });
      });

      await test.step("at a pending approval", async () => {
        const file = join(daemon.work, "medlar");
        const approval = await session.asks(`Medlar.\nRUN touch ${file}`);
        await crash(daemon);
        expect(await daemon.approvals()).toMatchObject([{ id: approval.approvalId }]);
        expect(existsSync(file)).toBe(false);
        await session.decide(approval, "allow");
        expect(await session.ending()).toMatchObject({ stopReason: "end_turn", notices: [] });
        expect(existsSync(file)).toBe(true);
      });

      // OpenClaw takes no MCP servers.
      if (preset !== "openclaw") {
        await test.step("an MCP tool works, and nobody is asked", async () => {
          const turn = await session.turn('CALL echo {"jam": "damson"}');
          expect(turn).toMatchObject({ said: expect.stringMatching(/echo.*damson/), notices: [] });
        });

        for (const outage of [() => crash(daemon), () => daemon.restart()]) {
          await test.step("a call in flight fails, and is not repeated", async () => {
            const before = calls(daemon);
            await session.send("CALL hang {}");
            await expect.poll(() => calls(daemon)).toEqual([...before, "hang"]);
            await outage();
            expect(await session.ending()).toMatchObject({ stopReason: "end_turn" });
            expect((await session.turn('CALL echo {"jam": "sloe"}')).said).toMatch(/echo.*sloe/);
            expect(calls(daemon)).toEqual([...before, "hang", "echo"]);
          });
        }
      }

      await test.step("it was one process, and the model had each prompt once", async () => {
        const recalled = (await session.turn("RECALL")).said;
        expect(recalled.match(/Quince|Medlar/g)).toEqual(["Quince", "Medlar"]);
        expect(only("run_started", await events())).toHaveLength(1);
        expect(daemon.agentPid()).toBe(agent);
      });
    });
  });
}
