import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { devices } from "@playwright/test";
import { en as newsEn } from "../../../src/features/announcements/i18n/en";
import { ko as newsKo } from "../../../src/features/announcements/i18n/ko";
import { en as auditEn } from "../../../src/features/audit/i18n/en";
import { ko as auditKo } from "../../../src/features/audit/i18n/ko";
import { en as forkEn } from "../../../src/features/fork/i18n/en";
import { ko as forkKo } from "../../../src/features/fork/i18n/ko";
import { en as startEn } from "../../../src/features/newSession/i18n/en";
import { ko as startKo } from "../../../src/features/newSession/i18n/ko";
import { en as removalEn } from "../../../src/features/removal/i18n/en";
import { ko as removalKo } from "../../../src/features/removal/i18n/ko";
import { en as secretsEn } from "../../../src/features/secrets/i18n/en";
import { ko as secretsKo } from "../../../src/features/secrets/i18n/ko";
import { en as serversEn } from "../../../src/features/servers/i18n/en";
import { ko as serversKo } from "../../../src/features/servers/i18n/ko";
import { type Dictionary, en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { REPOSITORY, scriptAgent } from "../../support/daemon";
import { test as base } from "../../support/fixtures";
import { Project } from "../../support/project";
import { hang, quota, reachLimit, say, script } from "../../support/script";
import { RESET } from "../../support/times";
import { ASK_TO_EDIT, ASK_TO_RUN, CODE, COMMAND, EVERY_UPDATE, FILE, long, QUESTION } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, locale: "en-US", colorScheme: "light" },
  { t: ko, locale: "ko-KR", colorScheme: "dark" },
] as const;

const TITLE = long("Title");
const PICTURE = readFileSync(join(REPOSITORY, "web/public/icon-192.png"));

const test = base.extend<{ t: Dictionary; app: Inspector }>({
  t: [en, { option: true }],
  app: ({ page, t, daemon }, use) => use(new Inspector(page, t, daemon.url)),
  project: ({ daemon }, use) => {
    const project = new Project(daemon, join(daemon.root, long("project")));
    project.write({ [FILE]: "old\n" });
    project.init({});
    return use(project);
  },
});

// Each test checks a dozen screens.
test.slow();

for (const look of LOOKS) {
  const removal = look.t === en ? removalEn : removalKo;
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test.describe("on Android,", () => {
      test.use({ userAgent: devices["Pixel 7"].userAgent, serviceWorkers: "allow" });

      test("the first run and notifications", async ({ page, app, t, daemon }) => {
        await page.addInitScript((cause) => {
          // A headless browser always denies, and a real subscription would call its maker's service.
          Object.defineProperty(Notification, "permission", { value: "granted" });
          Notification.requestPermission = async () => "granted";
          PushManager.prototype.subscribe = () => Promise.reject(new Error(cause));
        }, long("Cause"));
        await app.visit("/", t.setup.installLead);
        await app.open(t.setup.skipInstall, page.getByText(t.pair.title));
        await app.peek(t.scan.open, t.scan.noCamera);
        await page.getByLabel(t.pair.code).fill("AAAAAAAA");
        await app.open(t.pair.submit, page.getByRole("alert"));
        await page.getByLabel(t.pair.code).fill((await daemon.pairing()).shortCode);
        await app.open(t.pair.submit, page.getByText(t.setup.notify));
        await app.press(t.setup.turnOn);
        await app.visit("/settings", long("Cause"));
      });
    });

    test("devices and computers", async ({ page, phone, app, t, daemon, second }) => {
      await phone.open();
      await daemon.post("/tokens", { scope: "view", name: long("Device") });
      await app.visit("/devices", t.devices.viewOnly);
      await app.peek(t.devices.revoke, phone.sheet);
      await app.peek(t.widget.consent.open, t.widget.consent.lead);
      await app.visit("/devices/add", t.addPhone.unreachable);
      await daemon.kill("SIGTERM");
      await daemon.start("--public-url", `https://${long("a").toLowerCase()}.test`);
      await page.reload();
      await app.check("a pairing code", t.addPhone.scan);

      await app.visit("/computers/add", t.addComputer.lead);
      await second.session(script(TITLE, ASK_TO_RUN));
      await page.goto((await second.pairingFor(daemon.url)).url);
      await app.check("another computer's offer", t.addComputer.confirm);
      await app.open(t.addComputer.submit, page.getByText(t.home.waiting(1)));
      await app.visit("/new", t.newSession.start);
      await second.kill("SIGTERM");
      await app.visit("/", t.computers.asLastSeen);
      await app.visit("/settings", t.push.title);
      await app.peek(t.computers.forget, t.computers.forgetDetail);
    });

    test("agents, rules and a new session", async ({ page, phone, app, t, daemon, project }) => {
      await phone.open();
      const lending = scriptAgent(long("agent"), "--caps", "list,load", "--own-cwd", project.folder);
      daemon.configure(lending);
      await app.visit("/agents", long("agent"));
      await app.peek(t.doctor.open, t.doctor.abilitiesTitle);
      await app.open(t.addAgent.title, t.addAgent.lead);
      await page.getByLabel(t.addAgent.id).fill("mine");
      await phone.sheet.getByLabel(t.addAgent.line, { exact: true }).fill(COMMAND);
      await app.peek(t.addAgent.review, t.addAgent.notFound);

      await app.visit("/rules", t.rules.none);
      await app.peek(t.rules.add, t.rules.form.save);
      await daemon.post("/policy/rules", {
        action: "deny",
        kind: "edit",
        path: FILE,
        project: project.folder,
      });
      await daemon.post("/policy/rules", { action: "allow", kind: "execute", command: COMMAND });
      await app.check("saved rules", phone.button(t.rules.remove).nth(1));
      await app.peek(t.rules.remove, t.rules.confirmRemove);
      const news = look.locale === "en-US" ? newsEn : newsKo;
      await app.peek(new RegExp(news.seeAll(2)), news.dismissAll);
      await app.visit("/audit", (t === ko ? auditKo : auditEn).none);

      await app.visit("/new", long("project"));
      await app.open(long("project"), page.getByText((t === ko ? startKo : startEn).worktree));
    });

    test("MCP servers and their gate", async ({ page, phone, app, t, daemon, gateway }) => {
      const words = look.t === en ? serversEn : serversKo;
      const name = long("mcp");
      const far = `[mcp.far]\nurl = "${await gateway.protectedServer()}/${long("path")}"\nprojects = ["/${long("project")}"]`;
      gateway.list(name, `tools = { ${long("tool")} = "deny" }\n[mcp.mixed]\n${far}`);
      await gateway.changeEcho(name, long("Description"));
      await phone.open();
      await app.visit("/servers", words.servers.accept);
      await app.peek(words.servers.signIn, words.servers.openPage);
      await app.peek(words.servers.remove, words.servers.removeDetail);
      await page.getByRole("region", { name }).getByRole("button", { name: words.servers.check }).click();
      await app.open(/^echo/, long("Description"));
      await app.close();

      const { fields } = look.t === en ? secretsEn : secretsKo;
      await app.press(words.addServer.title);
      await page.getByLabel(words.addServer.name).fill(long("new"));
      await page.getByLabel(words.addServer.target).fill(`npx ${COMMAND}`);
      await app.press(fields.env.add);
      await page.getByLabel(fields.env.name, { exact: true }).fill(long("KEY"));
      await app.open(words.addServer.chosen, words.addServer.chosenDetail);
      await page.getByLabel(t.newSession.path).fill(daemon.work);
      await app.peek(t.approval.review, words.addServer.warnings.unpinned);

      const mcpServers = {
        [long("own")]: { command: COMMAND },
        old: { type: "sse", url: "https://old.test" },
      };
      writeFileSync(join(daemon.root, ".claude.json"), JSON.stringify({ mcpServers }));
      await app.press(words.importServers.open);
      await page.getByRole("checkbox", { name: long("own") }).click();
      await app.check("candidates", words.importServers.trust);
      await app.peek(words.importServers.confirm(1), words.importServers.removeOriginals);

      (await gateway.caller(name, long("Caller")))("echo", { [long("name")]: CODE });
      await app.visit("/", t.gate.verb);
      await app.visit(`/approvals/${(await daemon.nextApproval()).id}`, t.gate.allowAccepts);
      await app.visit("/audit", t.outcome.waiting);
    });

    test("approvals, questions, the audit and search", async ({ page, phone, app, t, daemon, project }) => {
      const sessions: string[] = [];
      for (const step of [ASK_TO_RUN, ASK_TO_EDIT, QUESTION]) {
        sessions.push(await daemon.session(script(TITLE, step), "script", project.folder));
      }
      const [running, editing, asking] = sessions;
      await phone.open();
      await app.check("the inbox", t.home.waiting(3));

      await app.visit(`/sessions/${editing}`, t.why.codes.git);
      await app.visit(`/sessions/${asking}`, t.question.submit);
      await app.open(t.question.submit, page.getByText(t.question.missing));
      await app.visit(`/sessions/${running}`, t.approval.denyWithReason);
      await app.open(t.approval.remember, phone.button(t.approval.forSession));
      await app.press(t.back);
      await app.open(t.approval.denyWithReason, page.getByLabel(t.approval.reason));
      await page.getByLabel(t.approval.reason).fill(long("Because"));
      await app.open(t.approval.denyAndSend, phone.messages.getByText("ok"));
      await app.visit("/audit", long("Because"));

      await daemon.request("PATCH", `/sessions/${running}`, { archived: true });
      await app.visit("/search", TITLE);
      await page.getByPlaceholder(t.search.placeholder).fill("deploy");
      await app.check("search results", page.locator(".match"));
      await page.getByPlaceholder(t.search.placeholder).fill("marmalade");
      await app.check("no results", t.search.none);
      await app.visit("/sessions/gone", t.session.missing);
    });

    test("a rewind and a fork", async ({ phone, app, t, daemon, project }) => {
      const words = look.locale === "ko-KR" ? forkKo : forkEn;
      const session = await daemon.session(undefined, "script", project.folder);
      await project.turn(session, TITLE, { [FILE]: "new\n" });
      await phone.open(`/sessions/${session}`);
      await app.open(t.goingBack.edit, words.rewind.files);
      await phone.sheet.getByRole("textbox").fill(TITLE);
      await app.open(words.rewind.confirm(1), phone.messages);
      await app.open(t.goingBack.fork, words.fork.worktreeDetail);
      await app.open(words.fork.confirm, phone.link(words.fork.parent));
      await app.open(words.fork.earlier, phone.messages);
    });

    test("a transcript and its composer", async ({ page, phone, app, t, daemon, project }) => {
      const session = await daemon.session(undefined, "script", project.folder);
      await phone.open();
      await app.visit(`/sessions/${session}`, t.transcript.empty("script"));

      const failing = ["end", { error: { code: -32603, message: long("Error") } }] as const;
      await daemon.prompt(session, script(TITLE, ...EVERY_UPDATE, [...failing]));
      await app.check("a transcript", t.notices.turn_failed);
      const folded = page.getByRole("log").locator("[aria-expanded=false]");
      for (const entry of (await folded.all()).reverse()) await entry.click();
      await app.check("its entries, opened", long("Output"));
      await app.press(t.transcript.toEnd);

      await phone.field.fill("/");
      await app.check("commands", page.getByRole("option", { name: long("review") }));
      await phone.field.fill("@file");
      await app.check("file names", page.getByRole("option", { name: long("file") }));
      await phone.field.clear();
      await app.peek(t.oneTap.open, t.oneTap.lead);

      const picture = { name: `${long("photo")}.png`, mimeType: "image/png", buffer: PICTURE };
      const notes = { name: `${long("notes")}.txt`, mimeType: "text/plain", buffer: Buffer.from("Notes") };
      await page.locator("input[type=file]").setInputFiles([picture, notes]);
      await phone.field.fill(script("Look", say("Looking"), hang));
      await app.check("attachments", phone.button(t.attachments.remove(notes.name)));
      await app.open(t.composer.send, phone.messages.getByText("Looking"));
      await app.peek(t.attachments.view(picture.name), t.attachments.download);

      for (const word of ["First", "Second"]) await daemon.prompt(session, long(word));
      await phone.field.fill(long("Third"));
      await app.check("a queue", t.queue.next(2));
      await app.open(t.queued.open, long("Second"));
      await app.peek(t.editing.edit, t.editing.save);

      await daemon.kill("SIGKILL");
      await app.open(t.composer.send, page.getByText(t.unsent.waiting));
    });

    test("a stopped session, its limits and a delayed message", async ({
      phone,
      app,
      t,
      daemon,
      project,
    }) => {
      const steps = [quota(long("plan"), 0.9, RESET), ...reachLimit(RESET)];
      const session = await daemon.session(script(TITLE, ...steps), "script", project.folder);
      await phone.open();
      await app.check("the inbox", t.resume.now);
      await app.visit(`/sessions/${session}`, phone.field);
      await app.check("the offer", t.resume.now);
      await app.peek(t.session.settings, t.quota.names.five_hour);

      await phone.field.fill(long("Later"));
      await app.open(t.later.title, t.later.atReset);
      await app.open(new RegExp(t.later.atReset), phone.page.getByText(t.later.scheduled(1)));
      await app.open(t.queued.open, t.later.sendNow);
      await app.peek(t.later.reschedule, t.later.other);
    });

    test("changes, undo and a session's settings", async ({ page, phone, app, t, daemon, project }) => {
      daemon.configure(scriptAgent("script") + scriptAgent(long("agent")));
      const session = await daemon.post("/sessions", {
        agent: "script",
        cwd: project.folder,
        worktree: true,
      });
      await daemon.prompt(session.id, script(TITLE, ...EVERY_UPDATE.slice(0, 3), say("Ready")));
      await daemon.logs(session.id, ({ type }) => type === "turn_ended");
      await phone.open();
      await app.visit(`/sessions/${session.id}/changes`, t.changes.none);

      const turn = await new Project(daemon, session.cwd).turn(session.id, TITLE, { [FILE]: CODE });
      await app.visit(`/sessions/${session.id}/changes?turn=${turn}`, page.locator(".hljs-string"));
      await app.peek(t.undo.turn, t.undo.confirm(1));
      await page.getByText(long("value")).click();
      await page.getByRole("textbox").fill(long("Comment"));
      await app.check("a comment's editor", t.comments.add);
      await app.open(t.comments.add, page.getByText(t.comments.followUp(1)));
      await app.visit(`/sessions/${session.id}`, t.comments.pending(1));

      await app.peek(t.session.settings, t.usage.context);
      const sheets = [
        [t.manage.rename, t.manage.title],
        [t.handover.open, long("agent")],
        [removal.session.action, removal.session.keep],
        [t.release.action, t.release.noCommand],
      ] as const;
      for (const [button, sign] of sheets) {
        await app.press(t.session.settings);
        await app.peek(button, sign);
      }
      await app.press(t.session.settings);
      await app.open(removal.worktree.action, removal.worktree.confirm);
      await app.open(removal.worktree.action, removal.lost);
    });

    test("the desktop's panes, as narrow as they get", async ({ page, phone, app, t, daemon, project }) => {
      await page.setViewportSize({ width: 960, height: 640 });
      await phone.open();
      const session = await daemon.session(
        script(TITLE, ...EVERY_UPDATE, ASK_TO_RUN),
        "script",
        project.folder,
      );
      await app.check("the inbox", t.approval.review);
      await app.visit(`/sessions/${session}`, t.approval.denyWithReason);
      await app.peek(t.desktop.title, t.desktop.noApproval);
    });
  });
}
