import { existsSync } from "node:fs";
import { expect } from "../../support/fixtures";
import type { Phone } from "../../support/phone";
import { read } from "../../support/shipping";
import { GREETING, only } from "../conversation";
import { listenersOf } from "../processes";
import { claude } from "./claude";
import { codex } from "./codex";
import { ripen, testOf } from "./desk";
import { opencode } from "./opencode";
import { startWebhook } from "./webhook";

const prompts = (phone: Phone) => phone.transcript.locator(".prompt");

for (const agent of [claude, codex, opencode]) {
  const test = testOf(agent);
  const { program, approval } = agent;

  // An interface is slow to start, so each test takes one through many steps.
  test.describe(program, { tag: `@${program}` }, () => {
    test.describe.configure({ timeout: 600_000 });

    test("shares its turns and approvals with the phone", async ({ desk, phone, daemon, project }) => {
      await test.step("the phone shows what is typed at the desk, and the answer", async () => {
        await desk.begin("Quince.");
        await phone.open();
        await phone.link(/Open in a terminal/).tap();
        await expect(prompts(phone)).toHaveText(["Quince."]);
        await expect(phone.messages).toHaveText([GREETING]);
        expect(await daemon.prompts(desk.id)).toMatchObject([{ text: "Quince.", by: "terminal" }]);
      });

      await test.step("a yes on the phone closes the dialog, and the phone gets the output", async () => {
        await desk.submit(ripen("plum"));
        await desk.shows(approval.shows);
        await expect(phone.approval).toContainText("sh ripen.sh plum");
        expect(desk.hasRipened("plum")).toBe(false);
        await phone.button("Allow").tap();
        await desk.hides(approval.shows);
        await desk.ending(ripen("plum"));
        await desk.shows("plum is ripe");
        await phone.button(/ripen.sh plum.* Done$/).tap();
        await expect(phone.transcript.locator(".output")).toContainText("plum is ripe");
      });

      await test.step("a yes at the desk withdraws the approval while the command still runs", async () => {
        const release = desk.hold("pear");
        await desk.submit(ripen("pear"));
        await expect(phone.approval).toContainText("sh ripen.sh pear");
        await desk.answer("yes");
        await expect(phone.approval).toHaveCount(0);
        await expect(phone.transcript).toContainText("Allowed in the terminal");
        release();
        await desk.ending(ripen("pear"));
      });

      await test.step("nothing in a command's environment answers an approval", async () => {
        await desk.submit(ripen("sloe"));
        const { id } = await daemon.nextApproval();
        const secrets = new Set(["", ...(read(project, "plum.out").match(/[\w-]{16,}/g) ?? [])]);
        const { ports } = listenersOf([...desk.processes().keys()]);
        if (!agent.admits) expect(ports).toEqual([]);
        for (const secret of secrets) {
          const { status } = await fetch(`${daemon.url}/v1/approvals/${id}`, {
            method: "POST",
            headers: { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" },
            body: JSON.stringify({ decision: "allow" }),
          });
          expect([401, 403], secret).toContain(status);
          for (const port of ports) expect(await agent.admits?.(port, secret), secret).toBe(false);
        }
        expect(await daemon.approvals()).toMatchObject([{ id }]);
      });

      await test.step("a no on either side stops the command", async () => {
        await desk.shows(approval.shows);
        await phone.button("Deny").tap();
        await desk.hides(approval.shows);
        await desk.ending(ripen("sloe"));

        await desk.submit(ripen("lime"));
        await expect(phone.approval).toContainText("sh ripen.sh lime");
        await desk.answer("no");
        await expect(phone.approval).toHaveCount(0);
        await desk.ending(ripen("lime"));
        expect(["sloe", "lime"].filter(desk.hasRipened)).toEqual([]);
      });

      await test.step("a deny rule holds, and the audit says who answered each call", async () => {
        await desk.turn("RUN rm jam.txt");
        await expect(phone.transcript).toContainText("Denied by the rule");
        expect(read(project, "jam.txt")).toBe("damson\n");
        const { entries } = await daemon.get(`/audit?session=${desk.id}`);
        const onThePhone = expect.stringContaining("Chrome");
        expect(entries.reverse()).toMatchObject([
          { outcome: "allow", by: onThePhone },
          { outcome: "allow", by: "terminal" },
          { outcome: "deny", by: onThePhone },
          // Some interfaces say no by interrupting the turn.
          { outcome: expect.stringMatching(/deny|cancelled/) },
          { outcome: "deny", by: "policy" },
        ]);
      });

      await test.step("a tool from our MCP list asks once, and the desk can answer", async () => {
        const prompt = 'CALL echo {"jam": "bullace"}';
        await desk.submit(prompt);
        await expect(phone.approval).toContainText("bullace");
        await desk.answer("yes", agent.toolApproval);
        await expect(phone.approval).toHaveCount(0);
        expect((await desk.ending(prompt)).said).toMatch(/echo.*bullace/s);
      });

      await test.step("the phone undoes one turn, and ships the other", async () => {
        await desk.turn(`WRITE ${project.path("docs/kept.txt")} kept`);
        await desk.turn(`WRITE ${project.path("docs/undone.txt")} undone`);
        await expect(phone.link(/^1 file \+1/)).toHaveCount(2);
        const latestChanges = phone.link(/^1 file \+1/).last();
        await latestChanges.tap();
        await phone.button("Undo turn").tap();
        await phone.button("Undo 1 file").tap();
        await expect(phone.transcript).toContainText("1 file put back");
        expect(existsSync(project.path("docs/undone.txt"))).toBe(false);

        await phone.button("Ship").tap();
        await phone.sheet.getByRole("button", { name: "Commit", exact: true }).tap();
        await expect(phone.sheet.getByRole("status")).toContainText("Committed as");
        expect(project.git("show", "--name-only", "--format=")).toBe("docs/kept.txt\n");
        expect(project.git("status", "--short")).toBe("");
      });
    });

    test("takes the phone's prompts, and its keys work as ever", async ({ desk, phone, daemon }) => {
      await test.step("its arguments are passed on", async () => {
        await desk.start(agent.withPrompt("'Quince, to begin.'"));
        await desk.findSession();
        await desk.ending("Quince, to begin.");
        await phone.open(`/sessions/${desk.id}`);
      });
      const pid = await desk.programPid();
      const arrives = async (prompt: string) => {
        expect(await desk.ending(prompt)).toEqual({ stopReason: "end_turn", said: GREETING });
        await desk.shows(prompt);
      };

      await test.step("a prompt from the phone arrives in the terminal", async () => {
        await phone.send("Medlar.");
        await arrives("Medlar.");
      });

      await test.step("it waits for a draft, in Korean here, which is then sent as typed", async () => {
        await desk.type("모과를 따");
        await desk.shows("모과를 따");
        await phone.send("Damson.");
        await expect(phone.queue).toContainText("half typed in the terminal");
        await desk.press("BSpace");
        await desk.hides("모과를 따");
        await desk.submit("씻어 줘");
        await desk.ending("모과를 씻어 줘");
        await arrives("Damson.");
      });

      await test.step("Ctrl-C clears a draft, and the prompt that waited goes", async () => {
        await desk.type("never mind");
        await desk.shows("never mind");
        await phone.send("Bullace.");
        await expect(phone.queue).toContainText("half typed in the terminal");
        await desk.press("C-c");
        await arrives("Bullace.");
      });

      await test.step("it waits for an open dialog", async () => {
        await desk.submit(agent.menu.command);
        await desk.shows(agent.menu.shows);
        await phone.send("Greengage.");
        await expect(phone.queue).toContainText("dialog is open in the terminal");
        expect(await desk.screen()).toMatch(agent.menu.shows);
        await desk.press("Escape");
        await arrives("Greengage.");
      });

      await test.step("it doesn't answer a request for permission", async () => {
        await desk.submit(ripen("plum"));
        await desk.shows(approval.shows);
        await phone.button("Answer later").tap();
        // Where a steer can't join the turn, it cancels it.
        const { steerable } = await desk.session();
        await phone.send("Mirabelle.", steerable ? "Steer" : undefined);
        await expect(phone.queue).toContainText(steerable ? "dialog is open in the terminal" : "Mirabelle.");
        expect(desk.hasRipened("plum")).toBe(false);
        await desk.answer("yes");
        await expect(prompts(phone).last()).toHaveText("Mirabelle.");
        await expect.poll(desk.session).toMatchObject({ status: "idle", queue: [] });
        expect(only("approval_resolved", await desk.events())).toMatchObject([{ by: "terminal" }]);
      });

      await test.step("either side interrupts a turn", async () => {
        await desk.submit("SLOW 300");
        await desk.shows(/tick|interrupt/);
        await expect(phone.status).toHaveText("Running");
        await desk.press(...agent.interrupt);
        expect(await desk.ending("SLOW 300")).toMatchObject({ stopReason: "cancelled" });

        // Claude Code puts a prompt that had no answer yet back into its composer.
        await expect(async () => {
          await desk.press("C-u");
          await desk.paste("SLOW 301");
          await desk.shows("SLOW 301");
          expect(await desk.screen()).not.toContain("SLOW 300SLOW");
        }).toPass();
        await desk.press("Enter");
        await expect(prompts(phone).last()).toHaveText("SLOW 301");
        await phone.button("Cancel turn").tap();
        expect(await desk.ending("SLOW 301")).toMatchObject({ stopReason: "cancelled" });
      });

      await test.step("a resize reaches it, and pasted lines are one prompt", async () => {
        await desk.resize(100, 40);
        await expect.poll(() => desk.programSize()).toBe("40 100");
        await desk.paste("First line,\nand the second.");
        await desk.shows("and the second.");
        await desk.press("Enter");
        await desk.ending("First line,\nand the second.");
      });

      await test.step("Ctrl-Z gives the shell back, and a prompt waits for fg", async () => {
        await desk.press("C-z");
        await desk.exitStatus();
        await desk.run("jobs");
        await desk.shows(/Stopped/);
        await desk.exitStatus();
        await phone.send("Sloe.");
        await expect(phone.queue).toContainText("suspended");
        await desk.run("fg");
        await arrives("Sloe.");
        await desk.turn("Rowan.");
      });

      await test.step("it was one process throughout, and its exit status is ours", async () => {
        expect(await desk.programPid()).toBe(pid);
        expect(only("run_started", await daemon.events(desk.id))).toHaveLength(1);
        process.kill(Number(pid), "SIGKILL");
        expect(await desk.exitStatus()).toBe(137);
        await desk.closed();
      });

      await test.step("a call that is no conversation behaves as it does without us", async () => {
        await desk.close();
        await desk.openWindow();
        const outcome = async (line: string) => {
          await desk.run(line);
          return [await desk.exitStatus(), (await desk.screen()).replace(/\$?\s*$/, "")];
        };
        expect(await outcome(`${program} --version`)).toEqual(await outcome(`command ${program} --version`));
      });
    });

    test("goes to the phone and back, and leaves one whole transcript", async ({ desk, phone }) => {
      const fromThePhone = async (prompt: string) => {
        await phone.send(prompt);
        expect(await desk.ending(prompt)).toEqual({ stopReason: "end_turn", said: GREETING });
      };

      await test.step("the window is closed, and the phone goes on with no terminal", async () => {
        await desk.begin("Quince.");
        await phone.open(`/sessions/${desk.id}`);
        await desk.close();
        await desk.closed();
        await fromThePhone("Medlar.");
      });

      await test.step("the app's command brings it back, with what was said meanwhile", async () => {
        await phone.button("Session settings").tap();
        const command = await phone.sheet.getByText(`longleash ${program} --session`).innerText();
        await phone.page.keyboard.press("Escape");
        await desk.openWindow();
        await desk.run(command);
        await desk.shows(agent.ready);
        await desk.shows("Medlar.");
        await desk.turn("Damson.");
      });

      await test.step("the phone closes it over a forgotten draft, and it comes back again", async () => {
        await desk.type("never mind");
        await desk.shows("never mind");
        await phone.send("Sloe.");
        await phone.button("Close the terminal and send").tap();
        await phone.button("Discard the draft and send").tap();
        await desk.exitStatus();
        await desk.ending("Sloe.");
        await desk.start(`--session ${desk.id}`);
        await desk.shows("Sloe.");
      });

      await test.step("its own way to continue lands in the same session, and the model had each prompt once", async () => {
        await desk.quit();
        await desk.start(agent.continueLatest);
        const { said } = await desk.turn("RECALL");
        const fruits = ["Quince.", "Medlar.", "Damson.", "Sloe."];
        expect(said.match(/(Quince|Medlar|Damson|Sloe)\.|never mind/g)).toEqual(fruits);
        await phone.page.reload();
        await expect(prompts(phone)).toHaveText([...fruits, "RECALL"]);
        await expect(phone.messages).toHaveText([...fruits.map(() => GREETING), /^recall: /]);
        await expect.poll(desk.sessions).toMatchObject([{ id: desk.id }]);
      });

      await test.step("our MCP tools have come along to that session", async () => {
        const prompt = 'CALL echo {"jam": "bullace"}';
        await desk.submit(prompt);
        await expect(phone.approval).toContainText("bullace");
        await phone.button("Allow").tap();
        expect((await desk.ending(prompt)).said).toMatch(/echo.*bullace/s);
      });
    });

    test("notifies only someone who has left, and outlives the daemon", async ({ desk, phone, daemon }) => {
      await test.step("nothing is sent until the window loses the focus", async () => {
        const webhook = await startWebhook(daemon);
        await desk.begin("Quince.");
        const release = desk.hold("plum");
        await desk.submit(ripen("plum"));
        await daemon.nextApproval();
        await desk.answer("yes");
        await expect.poll(() => daemon.approvals()).toEqual([]);
        expect(webhook.kinds(desk.id)).toEqual([]);
        await desk.blur();
        release();
        await expect.poll(() => webhook.kinds(desk.id)).toEqual(["finished"]);
        webhook.close();
      });
      const pid = await desk.programPid();
      await phone.open(`/sessions/${desk.id}`);

      await test.step("it works with the daemon shut down, and the session catches up", async () => {
        await daemon.cli("shutdown", "--yes");
        await daemon.kill("SIGTERM");
        await desk.submit(ripen("pear"));
        await desk.answer("yes");
        await desk.shows("pear is ripe");
        await daemon.start();
        expect((await desk.ending(ripen("pear"))).said).toContain("pear is ripe");
        expect(await daemon.approvals()).toEqual([]);
      });

      await test.step("an approval outlasts a crash, and the phone answers it", async () => {
        await desk.submit(ripen("sloe"));
        const { id } = await daemon.nextApproval();
        await daemon.kill("SIGKILL");
        await daemon.start();
        expect(await daemon.approvals()).toMatchObject([{ id }]);
        await phone.page.reload();
        await phone.button("Allow").tap();
        expect((await desk.ending(ripen("sloe"))).said).toContain("sloe is ripe");
      });

      await test.step("a restart in mid-turn loses nothing", async () => {
        await desk.submit("SLOW 3");
        await expect(prompts(phone).last()).toHaveText("SLOW 3");
        await daemon.restart();
        expect(await desk.ending("SLOW 3")).toEqual({
          stopReason: "end_turn",
          said: "tick ".repeat(15).trim(),
        });
        await phone.page.reload();
        await phone.send("Medlar.");
        await desk.shows("Medlar.");
        const all = ["Quince.", ...["plum", "pear", "sloe"].map(ripen), "SLOW 3", "Medlar."];
        await expect(prompts(phone)).toHaveText(all);
        expect(await desk.programPid()).toBe(pid);
      });
    });
  });
}
