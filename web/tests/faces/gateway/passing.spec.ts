import { type Progress, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect } from "@playwright/test";
import { until } from "../../support/daemon";
import { PAIRINGS, test } from "./pairings";
import { ANSWERS, NOTE } from "./route";

const SOON = { intervals: [10] };

for (const pairing of PAIRINGS) {
  test(`everything passes through: ${pairing.name}`, async ({ open }) => {
    const route = await open(pairing);
    const caller = await route.connect();
    const { client } = caller;

    await test.step("tools", async () => {
      const { tools } = await client.listTools();
      expect(tools).toContainEqual(expect.objectContaining({ name: "echo" }));
      expect(tools.find(({ name }) => name === "wipe")?.annotations).toEqual({ destructiveHint: true });
      expect(await caller.call("echo", { jam: [1, null] })).toBe('echo {"jam": [1, null]}');
    });

    await test.step("resources", async () => {
      expect((await client.listResources()).resources).toEqual([{ uri: NOTE, name: "note" }]);
      const { resourceTemplates } = await client.listResourceTemplates();
      expect(resourceTemplates).toEqual([{ uriTemplate: `${NOTE}s/{name}`, name: "notes" }]);
      for (const uri of [NOTE, `${NOTE}s/jam`]) {
        expect((await client.readResource({ uri })).contents).toEqual([{ uri, text: `This is ${uri}` }]);
      }
      await expect(client.readResource({ uri: "script://none" })).rejects.toThrow("No such resource");
    });

    await test.step("prompts and completion", async () => {
      expect((await client.listPrompts()).prompts).toMatchObject([{ name: "greet" }]);
      const { messages } = await client.getPrompt({ name: "greet", arguments: { name: "Ada" } });
      expect(messages).toEqual([{ role: "user", content: { type: "text", text: "Greet Ada" } }]);
      const { completion } = await client.complete({
        ref: { type: "ref/prompt", name: "greet" },
        argument: { name: "name", value: "A" },
      });
      expect(completion.values).toEqual(["Ada", "Alan"]);
    });

    await test.step("progress, and then a cancellation", async () => {
      const [reports, stop] = [[] as Progress[], new AbortController()];
      const onprogress = (report: Progress) => reports.push(report);
      const call = caller.call("progress", { hang: true }, { onprogress, signal: stop.signal });
      const given = expect(call).rejects.toThrow("Enough");
      await expect
        .poll(() => reports, SOON)
        .toMatchObject([1, 2].map((step) => ({ progress: step, total: 2, message: `Step ${step}` })));
      stop.abort("Enough");
      await given;
      await route.cancelled(route.calls("progress")[0]);
    });

    for (const [kind, answer] of Object.entries(ANSWERS)) {
      await test.step(`a question: ${kind}`, async () => {
        expect(JSON.parse(await caller.call("ask", { kind }))).toEqual(answer);
      });
    }

    await test.step("questions at once, beside a call that hangs", async () => {
      const stop = new AbortController();
      const given = expect(caller.call("hang", {}, { signal: stop.signal })).rejects.toThrow();
      const answers = await Promise.all(Object.keys(ANSWERS).map((kind) => caller.call("ask", { kind })));
      expect(answers.map((answer) => JSON.parse(answer))).toEqual(Object.values(ANSWERS));
      stop.abort();
      await given;
    });

    await test.step("logging", async () => {
      await caller.logFrom("warning");
      await caller.call("log");
      await expect
        .poll(() => caller.heard("message"), SOON)
        .toMatchObject([{ level: "error", data: "Trouble" }]);
    });

    await test.step("a resource's update", async () => {
      await caller.watch(NOTE);
      // An old client's stream for notices opens in the background, and nothing says when.
      await until("an update", async () => {
        await caller.call("touch", { uri: `${NOTE}s/unwatched` });
        await caller.call("touch");
        return caller.heard("resources/updated").length;
      });
      expect(new Set(caller.heard("resources/updated").map((update) => update?.uri))).toEqual(
        new Set([NOTE]),
      );
    });

    await test.step("a change notice, which drops the cached list", async () => {
      await caller.call("change", { description: "Says it again" });
      await expect.poll(() => caller.heard("tools/list_changed"), SOON).toHaveLength(1);
      const listed = async () => (await client.listTools(undefined, { cacheMode: "bypass" })).tools;
      const changed = expect.objectContaining({ name: "echo", description: "Says it again" });
      expect(await listed()).not.toContainEqual(changed);
      await route.daemon.cli("mcp", "accept", "script", "--yes");
      await expect.poll(() => caller.heard("tools/list_changed"), SOON).toHaveLength(2);
      expect(await listed()).toContainEqual(changed);
    });

    await test.step("the server is told only what its caller can do", async () => {
      const plain = await route.connect({});
      await expect(plain.call("ask", { kind: "sampling" })).rejects.toThrow("The client has no sampling");
    });
  });
}

// On stdio an old server's question names no call, so it may travel with the wrong one.
test("a question outlives another call that ends before the answer", async ({ open }) => {
  const route = await open({
    client: { era: "old", transport: "HTTP" },
    server: { era: "old", transport: "stdio" },
  });
  const [caller, stop] = [await route.connect(), new AbortController()];
  caller.client.setRequestHandler("elicitation/create", async () => {
    const [other] = route.calls("hang");
    if (other) {
      stop.abort();
      await route.cancelled(other);
    } else {
      caller.call("hang", {}, { signal: stop.signal }).catch(() => {});
      await until("the other call", () => route.calls("hang")[0]);
    }
    return ANSWERS.elicitation;
  });
  expect(JSON.parse(await caller.call("ask", { kind: "elicitation", times: 2 }))).toEqual(
    ANSWERS.elicitation,
  );
});

// Side by side, since a call has five seconds to finish after its client's last word.
test("a client that leaves has what it ran cancelled", async ({ open }) => {
  const pairings = PAIRINGS.filter(({ server }) => server.era === "old" && server.transport === "stdio");
  await Promise.all(
    pairings.map(async (pairing) => {
      const route = await open(pairing);
      const caller = await route.connect();
      const given = expect(caller.call("hang")).rejects.toThrow();
      const call = await until("the call", () => route.calls("hang")[0]);
      // In the old era a dropped connection is no cancellation, but the end of the session is.
      const { transport } = caller.client;
      if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
      await caller.client.close();
      await given;
      await route.cancelled(call);
    }),
  );
});
