import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";

const WARNING = /can act without asking/;

test("a session warns for as long as its mode is not one that asks", async ({ page, phone, daemon }) => {
  daemon.configure(`${scriptAgent("script")}asking_modes = ["careful"]\n`);
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  await daemon.post(`/sessions/${session}/options`, { id: "mode", value: "auto" });

  await phone.button(/“auto”.*can act without asking/).tap();
  await expect(page.getByRole("option")).toHaveText(["auto (may not ask)", "careful"]);
  await page.getByLabel("Mode").selectOption("careful");
  await expect(page.getByText(WARNING)).toHaveCount(0);
});

test("where the asking modes are unknown, nothing is claimed", async ({ page, phone }) => {
  await phone.openSession();
  await phone.button("Session settings").tap();
  await expect(page.getByRole("option")).toHaveText(["auto", "careful"]);
  await expect(page.getByText(WARNING)).toHaveCount(0);
});

test("a caveat is shown before a session starts, and within it", async ({ page, phone, daemon }) => {
  const caveat = "It reads any file without asking.";
  daemon.configure(`${scriptAgent("script")}caveat = "${caveat}"\n`);
  await phone.open("/new");
  await expect(page.getByText(caveat)).toBeVisible();

  await phone.button("Start session").tap();
  await phone.button(caveat).tap();
  await expect(phone.sheet).toContainText(caveat);
});
