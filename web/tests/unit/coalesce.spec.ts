import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { coalesce } from "../../src/data/coalesce";

test("calls made during a run share one later run, even if the first fails", async () => {
  const runs: { finish(): void; fail(error: Error): void }[] = [];
  const refresh = coalesce(() => new Promise((finish, fail) => runs.push({ finish, fail })));

  const first = refresh();
  await settle();
  const later = [refresh(), refresh(), refresh()];
  await settle();
  expect(runs).toHaveLength(1);

  runs[0]?.fail(new Error("offline"));
  await expect(first).rejects.toThrow("offline");
  await settle();
  runs[1]?.finish();
  await Promise.all(later);
  expect(runs).toHaveLength(2);
});
