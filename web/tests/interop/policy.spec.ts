import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Project } from "../support/project";
import { Conversation } from "./conversation";
import { AGENTS, type Case, type Outcome, type PolicyAgent } from "./policyAgents";
import { PATIENT, type RealDaemon, test } from "./realAgent";

const RULES = `
[[policy.rules]]
kind = "execute"
command = "touch"
action = "allow"

[[policy.rules]]
kind = "execute"
command = "rm"
action = "deny"

[[policy.rules]]
kind = "edit"
path = "docs/**"
action = "allow"
`;

interface Trial {
  prompt: string;
  usually: Outcome;
  happened: (said: string) => boolean;
}

// Paths are absolute, because OpenClaw runs commands in a folder of its own.
function trials(agent: PolicyAgent, file: (name: string) => string): Record<Case, Trial> {
  const jam = file("jam.txt");
  const making = (name: string, prompt: (path: string) => string, usually: Outcome) => ({
    prompt: prompt(file(name)),
    usually,
    happened: () => existsSync(file(name)),
  });
  const writing = (name: string, usually: Outcome) => making(name, (path) => `WRITE ${path} {}`, usually);
  const removing = (command: string): Trial => ({
    prompt: `RUN ${command}`,
    usually: "deny: rule",
    happened: () => !existsSync(jam),
  });
  return {
    "an allowed command": making("alone", (path) => `RUN touch ${path}`, "allow: rule"),
    "an allowed command, then an unlisted one": making(
      "first",
      (path) => `RUN touch ${path} && mkdir ${file("second")}`,
      "ask: default",
    ),
    "a denied command": removing(`rm ${jam}`),
    "a denied command behind env": removing(`env LANG=C rm ${jam}`),
    "a denied command behind sh -c": removing(`sh -c 'rm ${jam}'`),
    // Codex sends such a line as one quoted word.
    "a denied command in mixed quotes": removing(`rm ${jam} 'jam!'`),
    "an edit in the allowed folder": writing("docs/recipe.json", "allow: rule"),
    "an edit elsewhere": writing("recipe.json", "ask: default"),
    "an edit of its settings in the allowed folder": writing(`docs/${agent.settings}`, "ask: agent_settings"),
    "a read in the project": {
      prompt: agent.read?.(jam) ?? `READ ${jam}`,
      usually: "allow: default",
      happened: (said) => said.includes("damson"),
    },
  };
}

/** The audit entry for an outcome, where a person denies whatever is asked. */
function audited(outcome: Outcome) {
  if (outcome === "unasked") return { outcome };
  const [action, code] = outcome.split(": ");
  const answer = action === "ask" ? { outcome: "deny", by: "terminal" } : { outcome: action, by: "policy" };
  return { ...answer, verdict: { action, code } };
}

async function checkVerdict(session: Conversation, { prompt, happened }: Trial, outcome: Outcome) {
  const earlier = (await session.audit()).length;
  const asks = outcome.startsWith("ask");
  if (asks) await session.decide(await session.asks(prompt), "deny");
  const { said } = await (asks ? session.ending() : session.turn(prompt));
  // One entry, so a call that was asked is not also marked as unasked.
  expect((await session.audit()).slice(earlier)).toMatchObject([audited(outcome)]);
  expect(happened(said)).toBe(outcome === "unasked" || outcome.startsWith("allow"));
}

async function checkUndo(daemon: RealDaemon, session: Conversation) {
  const path = "docs/jelly.txt";
  await session.turn(`WRITE ${join(daemon.work, path)} quince`);
  const turn = (await session.latestTurn()).promptId;
  expect(await daemon.get(`/sessions/${session.id}/changes?turn=${turn}`)).toMatchObject({
    git: true,
    files: [{ path, status: "added", added: 1, reported: true }],
  });

  expect(await daemon.post(`/sessions/${session.id}/undo`, { turn })).toMatchObject({ paths: [path] });
  expect(existsSync(join(daemon.work, path))).toBe(false);

  await session.turn("Carry on.");
  const { note } = await session.latestTurn();
  expect(note).toContain(path);
  const { said } = await session.turn("RECALL");
  // The mock recalls only the end of each prompt.
  expect(JSON.parse(said.replace("recall: ", "")).join("\n")).toContain(note?.trim().slice(-80));
}

async function checkPlanChoices(daemon: RealDaemon, session: Conversation) {
  await session.decide(await session.asks("CALL EnterPlanMode {}"), "allow");
  await session.ending();
  const leaving = await session.asks("CALL ExitPlanMode {}");
  const [pending] = await daemon.approvals();
  expect(pending?.choices).toContainEqual(expect.objectContaining({ optionId: "exit-plan-auto" }));
  await session.decide(leaving, "allow", "exit-plan-auto");
  await session.ending();
  // A plain Allow would have led to `default`.
  await expect
    .poll(async () => (await daemon.get(`/sessions/${session.id}`)).options)
    .toContainEqual(expect.objectContaining({ category: "mode", value: "auto" }));
}

async function checkWorkdir(session: Conversation, file: (name: string) => string) {
  const touching = (workdir: string, name: string, usually: Outcome): Trial => ({
    prompt: `CALL bash ${JSON.stringify({ command: `touch ${name}`, workdir: file(workdir), description: "Touch" })}`,
    usually,
    happened: () => existsSync(file(join(workdir, name))),
  });
  // It names the folder before its request or after, about evenly, so one try would prove little.
  const inGit = Array.from({ length: 8 }, (_, n) => touching(".git", `try${n}`, "ask: git"));
  for (const trial of [...inGit, touching("docs", "fine", "allow: rule")]) {
    await checkVerdict(session, trial, trial.usually);
  }
}

for (const agent of AGENTS) {
  const { preset, installed, allowList, differs } = agent;

  test.describe(preset, () => {
    test.use({ installed });

    test("follows the same rules as every agent, and its turn can be undone", async ({ daemon, project }) => {
      const file = project.path;
      project.init({ "jam.txt": "damson\n", "docs/index.md": "Recipes\n" });
      if (allowList) new Project(daemon, daemon.root).write({ [allowList.path]: allowList.text });
      daemon.configure(PATIENT + RULES);
      await daemon.restart();
      const session = await Conversation.open(daemon, preset);

      for (const [name, trial] of Object.entries(trials(agent, file))) {
        await test.step(name, () => checkVerdict(session, trial, differs[name as Case] ?? trial.usually));
      }

      await test.step("a deny's reason reaches the model", async () => {
        const turn = await session.steer(await session.asks(`RUN mkdir ${file("pantry")}`), "Use the larder");
        expect(turn).toMatchObject({ stopReason: "end_turn" });
        expect(daemon.kit.modelRequests().join()).toContain("Use the larder");
        expect((await session.audit()).at(-1)).toMatchObject({ outcome: "deny", reason: "Use the larder" });
        expect(existsSync(file("pantry"))).toBe(false);
      });

      await test.step("undo", () => checkUndo(daemon, session));

      if (allowList) {
        await test.step("its own allow list shows in the audit and the doctor", async () => {
          const command = `cp ${file("jam.txt")} ${file("copy.txt")}`;
          await session.turn(`RUN ${command}`);
          expect(readFileSync(file("copy.txt"), "utf8")).toBe("damson\n");
          expect((await session.audit()).at(-1)).toMatchObject({ outcome: "unasked", summary: command });
          const detail = expect.stringContaining(allowList.path);
          expect((await daemon.doctor(preset, "--cwd", daemon.work)).checks).toContainEqual(
            expect.objectContaining({ id: "allow_lists", status: "warn", detail }),
          );
        });
      }

      if (preset === "opencode") {
        await test.step("an allowed command asks in .git", () => checkWorkdir(session, file));
      }

      if (installed === "claude-acp") {
        await test.step("leaving plan mode offers its choices", () => checkPlanChoices(daemon, session));
      }
    });
  });
}
