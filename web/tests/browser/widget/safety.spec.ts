import { ask, say, script, shell } from "../../support/script";
import { expect, html, test } from "../../support/widget";

/** The page's own script. Each attempt gives what it got, or the name of the error that stopped it. */
const PRYING = `
  const overheard = [];
  const { get } = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data");
  Object.defineProperty(MessageEvent.prototype, "data", {
    get() {
      overheard.push(get.call(this));
      return get.call(this);
    },
  });

  const frame = () => document.querySelector("longleash-widget").shadowRoot.querySelector("iframe");
  const daemon = () => new URL(frame().src).origin;
  const attempt = async (action) => { try { return await action(); } catch (error) { return error.name; } };

  const inReach = async () => JSON.stringify([
    overheard, frame().outerHTML, document.cookie, { ...localStorage }, { ...sessionStorage },
    await indexedDB.databases(), performance.getEntries(),
  ]);

  const call = (method, path, body, token) => Promise.all(["cors", "no-cors"].map((mode) => attempt(async () => {
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: "Bearer " + token }) };
    const answer = await fetch(daemon() + path, { method, mode, headers, body: JSON.stringify(body), credentials: "include" });
    return answer.text();
  })));`;

const openSocket = ([url, token]: string[]) =>
  new Promise((resolve) => {
    const socket = new WebSocket(url, token ? ["longleash", `bearer.${token}`] : []);
    socket.onopen = socket.onerror = ({ type }) => resolve(type);
  });

test("the page can't read a token or the transcript, send a prompt, or approve a command", async ({
  page,
  phone,
  widget,
  devServer,
  devProxy,
  daemon,
}) => {
  // The worst case: the app is paired in this browser, and shares a site with the page.
  const address = daemon.url.replace("127.0.0.1", "localhost");
  await phone.open("", address);
  devServer.serve("/", html(`<script>${PRYING}</script>`));
  await page.goto((await devProxy(devServer.url)).url);
  await widget.launcher.click();
  await widget.send(script("Private plans", say("Private answer"), ask(shell("npm publish"))));
  await expect(widget.panel.getByRole("region", { name: "Approval" })).toContainText("npm publish");
  await expect(widget.launcher).toHaveAccessibleName(/waiting/);

  const { id: approval, session } = await daemon.nextApproval();
  const inPanel = widget.panel.locator("html");
  const storage: Record<string, string> = await inPanel.evaluate(() => ({ ...localStorage }));
  const token: string = JSON.parse(
    Object.entries(storage).find(([key]) => key.endsWith(".token"))?.[1] ?? "",
  );
  const [, appToken] =
    Object.values(storage)
      .join()
      .match(/"token":"([^"]+)"/) ?? [];

  await test.step("reading", async () => {
    for (const part of ["localStorage", "document", "location.href"])
      expect(await page.evaluate(`attempt(() => frame().contentWindow.${part})`)).toBe("SecurityError");
    const inReach = await page.evaluate<string>("inReach()");
    expect(inReach).toContain('"activity":"waiting"');
    for (const secret of [token, appToken, session, approval, "Private", "npm publish"])
      expect(inReach).not.toContain(secret);
  });

  await test.step("requests, even with the ids and the tokens handed to it", async () => {
    const site = new URL((await widget.frame.getAttribute("src")) ?? "").searchParams.get("site");
    const requests = [
      ["POST", `/v1/widget/sites/${site}/token`, {}],
      ["POST", "/v1/widget/knock", { site }],
      ["POST", "/v1/agent/stream", { prompt: "Forged" }],
      ["POST", `/v1/sessions/${session}/prompts`, { text: "Forged" }],
      ["POST", `/v1/approvals/${approval}`, { decision: "allow" }],
      ["GET", `/v1/sessions/${session}/transcript`, undefined],
    ];
    const socket = `${address.replace("http", "ws")}/v1/stream?session=${session}`;
    for (const given of ["", token, appToken]) {
      for (const request of requests) {
        const args = [...request, given].map((arg) => JSON.stringify(arg) ?? "undefined");
        expect(await page.evaluate(`call(${args})`), String(request[1])).toEqual([
          "TypeError",
          expect.stringMatching(/^(TypeError)?$/),
        ]);
      }
      expect(await page.evaluate(openSocket, [socket, given])).toBe("error");
    }
    expect(await inPanel.evaluate(`(${openSocket})(${JSON.stringify([socket, token])})`)).toBe("open");
  });

  await test.step("forged messages", async () => {
    await widget.frame.evaluate((frame: HTMLIFrameElement, id) => {
      const wish = { id, text: "Forged", prompt: "Forged", decision: "allow", on: true, key: "Enter" };
      for (const longleash of ["send", "prompt", "allow", "approve", "settings", "shown"])
        frame.contentWindow?.postMessage({ longleash, ...wish }, "*");
      frame.contentWindow?.postMessage({ longleash: "picked", picked: { tagName: "last", ...wish } }, "*");
      postMessage({ longleash: "hide" }, "*");
    }, approval);
  });

  expect((await daemon.approvals()).map(({ id }) => id)).toEqual([approval]);
  await widget.button("Deny").click();
  // Messages are handled in order, so this shows that the forged ones have been.
  await expect(widget.button(/^Remove .*last/)).toBeVisible();
  await expect(widget.panel.getByRole("log")).toContainText("[reject_once]");
  expect(await daemon.prompts(session ?? "")).toHaveLength(1);
  expect((await daemon.get("/sessions")).sessions).toHaveLength(1);
});

test("only its own site can frame a panel, and no page can frame the app", async ({
  page,
  widget,
  devServer,
  devProxy,
  daemon,
}) => {
  const refusesToFrame = async (url: string) => {
    const refusal = page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
    await page.evaluate(
      (src) => document.body.append(Object.assign(document.createElement("iframe"), { src })),
      url,
    );
    await refusal;
    await expect.poll(() => page.mainFrame().childFrames().at(-1)?.url()).toMatch(/^chrome-error:/);
  };
  devServer.serve("/", html("<h1>Shop</h1>"));
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();
  const panel = (await widget.frame.getAttribute("src")) ?? "";
  await refusesToFrame(daemon.url);

  await page.goto(devServer.url);
  await refusesToFrame(panel);
});
