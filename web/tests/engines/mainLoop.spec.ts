import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "../support/fixtures";
import { Link } from "../support/link";
import { ask, type Step, say, script, shell } from "../support/script";
import { ENGINES, Engine } from "./engines";
import { Tab } from "./tab";

const CART = "export function total(items) {\n  return 0;\n}\n";
const FIXED = CART.replace("return 0;", 'return sum(items, "가격");');
const ANSWER =
  "합계를 **고쳤습니다**.\n\n| File | Tests |\n|---|---|\n| `cart.ts` | 3 |\n\n```ts\nconst total = 3;\n```";

for (const name of ENGINES) {
  const test = base.extend<{ link: Link; tab: Tab }>({
    link: async ({ daemon }, use) => {
      const link = new Link(daemon.url);
      await link.start();
      await use(link);
      link.close();
    },
    tab: async ({ daemon, link }, use, info) => {
      const engine = new Engine(name, join(daemon.root, "browser"));
      try {
        const tab = new Tab(await engine.start());
        await tab.open(link.url);
        await use(tab);
        if (info.status !== info.expectedStatus) await tab.photograph("failure");
      } finally {
        if (info.status !== info.expectedStatus) await info.attach(name, { body: engine.log });
        await engine.stop();
      }
    },
  });

  test(`${name} pairs, prompts, approves, reviews, goes offline and comes back`, async ({
    tab,
    link,
    daemon,
    project,
  }) => {
    project.init({ "cart.ts": CART });
    const cart = project.path("cart.ts");
    const session = await daemon.session(script("Cart", say("Ready")));
    const sent = async () => (await daemon.prompts(session)).slice(1).map(({ text }) => text);

    await test.step("pair", async () => {
      await tab.type("input.short-code", (await daemon.pairing()).shortCode);
      await tab.inspect("pair");
      await tab.tap("Pair", () => tab.has(".panes"));
      await tab.shows("Cart");
      await tab.inspect("home");
      await tab.tap("Cart", () => tab.has(".composer"));
    });

    await test.step("prompt and approve", async () => {
      const steps = [ask(shell("npm test")), ["replace", cart, CART, FIXED] as Step, say(ANSWER)];
      // WebKit's driver can't type a line break.
      const prompt = script("합계를 고쳐 줘", ...steps).replace("\n", " ");
      await tab.send(prompt);
      for (const [kind, subject] of Object.entries({ command: "npm test", edit: "return sum" })) {
        await tab.shows(subject, ".approval");
        await tab.inspect(`approve-${kind}`);
        const { id } = await daemon.nextApproval();
        await tab.tap("Allow", async () => (await daemon.approvals())[0]?.id !== id);
      }
      await tab.shows("고쳤습니다", ".markdown strong");
      expect(await sent()).toEqual([prompt]);
      await tab.shows("1 file");
      await tab.inspect("transcript");
    });

    await test.step("review and undo", async () => {
      await tab.tap("1 file", () => tab.has(".changed-file"));
      await tab.shows('"가격"', "ins .hljs-string");
      await tab.inspect("changes");
      await tab.tap("Undo turn", () => tab.has("dialog[open]"));
      await tab.shows("Undo 1 file");
      await tab.inspect("undo");
      await tab.tap("Undo 1 file", async () => readFileSync(cart, "utf8") === CART);
      await tab.shows("1 file put back");
    });

    await test.step("go offline and come back", async () => {
      const isKept = () => tab.driver.executeScript(() => navigator.serviceWorker.controller !== null);
      await expect.poll(isKept).toBe(true);
      link.cut();
      await tab.shows("Cut off from your computer");
      await tab.send("Written offline");
      await tab.reload();
      await tab.shows("Cut off from your computer");
      await tab.shows("고쳤습니다", ".markdown strong");
      await tab.shows("Written offline");
      await tab.inspect("offline");
      await daemon.prompt(session, script("Meanwhile", say("Said meanwhile")));

      link.mend();
      await tab.shows("Said meanwhile", ".markdown");
      await expect.poll(async () => (await sent()).slice(2)).toEqual(["Written offline"]);
      await expect.poll(() => tab.text()).not.toContain("Cut off");
      await tab.inspect("back");
    });
  });
}
