import { expect, test } from "../support/fixtures";
import { ask, edit, say, script } from "../support/script";

for (const locale of ["en-US", "ko-KR"]) {
  test.describe(locale, () => {
    test.use({ locale });
    test("the first load is under 100 KB", async ({ page, daemon }) => {
      await page.goto(daemon.url);
      await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
      const sizes = await page.evaluate(() =>
        performance
          .getEntries()
          .flatMap((entry) => (entry instanceof PerformanceResourceTiming ? entry.encodedBodySize : [])),
      );
      const total = sizes.reduce((sum, size) => sum + size);
      expect(total).toBeGreaterThan(10_000);
      expect(total).toBeLessThan(100_000);
    });
  });
}

test("no screen overflows at 320 px", async ({ page, phone, daemon, project }) => {
  await page.setViewportSize({ width: 320, height: 568 });
  const long = "unbroken".repeat(30);
  const answer = say(`${long} \`${long}\`\n\n\`\`\`\n${long}\n\`\`\``);
  const session = await daemon.session(script(long, answer, ask(edit(`/${long}`, null, long))));
  project.init({ "a.ts": "" });
  const edited = await daemon.session();
  const turn = await project.turn(edited, long, { [`${long}/${long}.ts`]: `const ${long} = 1;\n` });
  await phone.open();
  await daemon.post("/policy/rules", {
    action: "allow",
    kind: "execute",
    command: long,
    project: daemon.work,
  });
  await expect(phone.announcement).toBeVisible();

  const screens = {
    "/": "1 waiting",
    "/new": "Another folder",
    "/agents": "Add an agent",
    "/settings": "Add a computer",
    "/computers/add": "Add computer",
    "/devices": "This device",
    "/devices/add": "Turn on local network",
    "/rules": "Saved rules",
    "/audit": "Waiting for approval",
    [`/sessions/${edited}/changes?turn=${turn}`]: "const",
    [`/sessions/${session}`]: "Deny",
  };
  for (const [hash, lastToAppear] of Object.entries(screens)) {
    await page.goto(`${daemon.url}/#${hash}`);
    await expect(page.getByText(lastToAppear, { exact: true })).toBeVisible();
    expect(await phone.overflowing(), hash).toEqual([]);
  }
});
