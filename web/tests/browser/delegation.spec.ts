import { expect, test } from "../support/fixtures";
import { ask, script, shell } from "../support/script";

test("a delegated session says who started it, and leads to its parent", async ({ page, phone, daemon }) => {
  const parent = await daemon.session("Ship the release");
  const caller = { scope: "mcp", name: "Planner", agent: "script", cwd: daemon.work };
  const { token } = await daemon.post("/tokens", caller);
  const call = { name: "prompt", arguments: { text: script("Run the tests", ask(shell("npm test"))) } };
  const answer = await fetch(`${daemon.url}/mcp`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${token}`,
      Accept: "application/json, text/event-stream",
      "Content-Type": "application/json",
      "MCP-Protocol-Version": "2025-06-18",
      "Longleash-Parent": parent,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: call }),
  });
  expect(await answer.text()).toContain("needs_approval");

  await phone.open("/devices");
  const listed = page.getByRole("listitem").filter({ hasText: "Planner" });
  await expect(listed).toContainText("MCP client · script");
  await expect(listed).toContainText(daemon.work);

  await page.goto(`${daemon.url}/#/`);
  await expect(phone.link(/^Run the tests.*Started by MCP client \(Planner\)/)).toBeVisible();
  await expect(phone.link(/^Ship the release/)).not.toContainText("Started by");
  await phone.link(/npm test.*Delegated by Planner/).tap();
  await expect(phone.approval).toContainText("Delegated by Planner");
  await expect(page.getByText("Started by MCP client (Planner)")).toBeVisible();
  await phone.link("Parent session").tap();
  await expect(phone.heading("Ship the release")).toBeVisible();
});
