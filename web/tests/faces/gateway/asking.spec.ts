import { expect } from "@playwright/test";
import { until } from "../../support/daemon";
import { PAIRINGS, test } from "./pairings";
import { ANSWERS } from "./route";

for (const pairing of PAIRINGS.filter(({ server }) => server.transport === "stdio")) {
  test(`a call that meets a question is asked and counted once: ${pairing.name}`, async ({ open }) => {
    const route = await open(pairing, 'tools = { ask = "ask" }\ncalls_per_minute = 2');
    const [{ daemon }, caller] = [route, await route.connect()];
    const call = caller.call("ask", { kind: "elicitation" });
    const { toolCall } = await daemon.nextApproval();
    expect(toolCall.rawInput).toEqual({ server: "script", tool: "ask", arguments: { kind: "elicitation" } });
    expect(route.calls("ask")).toEqual([]);

    await daemon.allowNext();
    expect(JSON.parse(await call)).toEqual(ANSWERS.elicitation);
    expect((await daemon.get("/audit")).entries).toMatchObject([{ outcome: "allow" }]);
    expect(await caller.call("echo")).toBe("echo {}");
    await expect(caller.call("echo")).rejects.toThrow(/minute/);
  });
}

for (const pairing of PAIRINGS.filter(({ server }) => server.transport === "stdio" && server.era === "old")) {
  for (const way of ["cancels", "hangs up"]) {
    test(`a caller that ${way} withdraws its ask: ${pairing.name}`, async ({ open }) => {
      const route = await open(pairing);
      const [{ daemon }, caller, stop] = [route, await route.connect(), new AbortController()];
      const given = expect(caller.call("delete_all", {}, { signal: stop.signal })).rejects.toThrow();
      const { id } = await daemon.nextApproval();

      if (way === "cancels") stop.abort();
      else await caller.client.close();
      await given;
      await until("an empty inbox", async () => (await daemon.approvals()).length === 0);
      await expect(daemon.post(`/approvals/${id}`, { decision: "allow" })).rejects.toThrow("answered 409");

      expect(await (await route.connect()).call("echo")).toBe("echo {}");
      expect(route.calls("delete_all")).toEqual([]);
    });
  }
}
