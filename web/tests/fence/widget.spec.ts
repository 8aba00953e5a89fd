import { mergeTests } from "@playwright/test";
import { test as withSite } from "../browser/widget/panelSite";
import { until } from "../support/daemon";
import { expect } from "../support/fixtures";
import { test as withFence } from "./fixtures";

const test = mergeTests(withSite, withFence);

test("the widget marks a session that is on a long leash", async ({ page, widget, site, daemon }) => {
  await page.goto(site);
  await widget.open();
  const { id } = await until("its session", async () => (await daemon.get("/sessions")).sessions[0]);
  await daemon.reaches(id, "idle");
  const header = widget.panel.getByRole("banner");
  await expect(header).toContainText("Idle");
  await expect(header).not.toContainText("Long leash");

  await daemon.post(`/sessions/${id}/worktree`, {});
  await daemon.post(`/sessions/${id}/leash`, { leash: "long" });
  await expect(header).toContainText("Long leash · Inside a fence");
  await daemon.post(`/sessions/${id}/leash`, { leash: "short" });
  await expect(header).not.toContainText("Long leash");
});
