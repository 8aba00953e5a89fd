import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, script, shell } from "../support/script";

const allow = (command: string) => ({ action: "allow", kind: "execute", command });

test("what happened while the app was closed is announced until it is dismissed", async ({
  page,
  phone,
  daemon,
}) => {
  await phone.open();
  await page.goto("about:blank");
  await daemon.post("/pair", { code: (await daemon.pairing()).code, name: "Stranger" });
  await daemon.post("/policy/rules", allow("curl"));

  await page.goto(daemon.url);
  await phone.announcement.getByRole("link", { name: /Stranger is paired/ }).tap();
  await expect(phone.heading("Devices")).toBeVisible();
  await phone.button("Dismiss").tap();

  await page.reload();
  await expect(phone.announcement).toContainText(/Rules loosened by the terminal.*start with curl/);
  await phone.announcement.getByRole("link").tap();
  await expect(phone.heading("Rules")).toBeVisible();
  await phone.button("Dismiss").tap();
  await expect(phone.announcement).toHaveCount(0);
});

test("a new device hears of neither the past, nor its own pairing, nor a stricter rule", async ({
  phone,
  daemon,
}) => {
  await daemon.post("/policy/rules", allow("old"));
  await phone.open();
  await daemon.post("/policy/rules", { action: "deny", kind: "execute", command: "rm" });
  await daemon.post("/policy/rules", allow("new"));
  await expect(phone.announcement).toContainText("start with new");
  await expect(phone.button(/See all/)).toHaveCount(0);
});

test("a new agent is announced, and several announcements are dismissed together", async ({
  phone,
  daemon,
}) => {
  await phone.open();
  daemon.configure(scriptAgent("script", "--caps", "resume") + scriptAgent("fresh"));
  await phone.link("New session").tap();
  await expect(phone.announcement.getByRole("link", { name: /agent: fresh.*python/ })).toHaveAttribute(
    "href",
    "#/agents",
  );

  await daemon.post("/policy/rules", allow("make"));
  await phone.button(/See all 2 announcements/).tap();
  await expect(phone.sheet.getByRole("listitem")).toHaveText([/fresh/, /make/]);
  await phone.button("Dismiss all").tap();
  await expect(phone.announcement).toHaveCount(0);
});

test("an announcement neither covers nor moves an approval's buttons", async ({ page, phone, daemon }) => {
  await page.setViewportSize({ width: 320, height: 568 });
  await phone.openSession(script("Tall", ask(shell("echo filler && ".repeat(200).concat("make")))));
  await expect(phone.button("Allow")).toBeEnabled();
  const before = await phone.button("Allow").boundingBox();

  await daemon.post("/policy/rules", allow("some long command that wraps over several lines"));
  await expect(phone.announcement).toBeVisible();
  expect((await phone.button("Allow").boundingBox())?.y).toBeCloseTo(before?.y ?? 0, 0);
  await phone.button("Allow").tap();
  await expect(phone.messages).toHaveText("[allow_once]");
});
