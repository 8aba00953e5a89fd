import { expect, test } from "../../support/fixtures";
import { Link } from "../../support/link";
import { violations } from "./invariants";
import { Walker } from "./Walker";
import { installWitness, testimonyOf } from "./witness";

const [FIRST_SEED = 1, LAST_SEED = FIRST_SEED] = (process.env.WALK_SEEDS ?? "1-2").split("-").map(Number);
const STEPS = Number(process.env.WALK_STEPS ?? 60);
if (!(FIRST_SEED <= LAST_SEED && STEPS > 0))
  throw new Error("Set WALK_SEEDS to a number or a range such as 1-20, and WALK_STEPS to a number.");

// Only the worker's copy of the app can be reloaded offline.
test.use({ serviceWorkers: "allow" });

for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
  test(`a random walk does only what was tapped, and loses no text: seed ${seed}`, async ({
    page,
    phone,
    daemon,
  }, info) => {
    info.setTimeout(info.timeout + STEPS * 1_000);
    const link = new Link(daemon.url);
    await link.start();
    const session = await daemon.session("Begin");
    const walker = new Walker(seed, phone, daemon, link, session);
    try {
      await installWitness(page);
      await phone.open(`/sessions/${session}`, link.url);
      await page.waitForFunction(() => navigator.serviceWorker.controller);

      for (let step = 0; step < STEPS; step++) await walker.step();
      const unsent = await walker.settle();
      expect(violations(await daemon.events(session), await testimonyOf(page), unsent)).toEqual([]);

      // Whatever state the walk has left, the page still takes taps and reaches the daemon.
      if (await phone.sheet.count()) await phone.button("Close").tap();
      await phone.button("Session settings").tap();
      await phone.button("Rename").tap();
      await page.getByLabel("Session title").fill("Walked");
      await phone.button("Save").tap();
      await expect(phone.heading("Walked")).toBeVisible();
    } catch (error) {
      console.log(`WALK_SEEDS=${seed} WALK_STEPS=${STEPS} failed after:\n${walker.steps.join("\n")}`);
      throw error;
    } finally {
      link.close();
    }
  });
}
