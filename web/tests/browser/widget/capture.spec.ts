import { expect, html, test } from "../../support/widget";
import { overhear } from "./heard";

const FAILING = `
  console.error("Can't load %s", "the cart", { status: 401, accessToken: "SECRET1" });
  setTimeout(function pay() { throw new TypeError("No card for Bearer SECRET2"); });
  Promise.reject(new Error("Nobody caught this"));

  const unhandled = [];
  addEventListener("unhandledrejection", ({ reason }) => unhandled.push(reason.message));
  const sent = (method, url) => new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.onloadend = () => resolve(request.status);
    request.send();
  });
  const outcomes = (async () => [
    await (await fetch("/fine")).text(),
    (await fetch(new Request("/orders?api_key=SECRET3", { method: "POST" }))).status,
    await fetch("/fine", { signal: AbortSignal.abort() }).catch((error) => error.name),
    await fetch("/cut").catch((error) => error.name),
    await sent("put", "/stock"),
    await sent("get", "/fine"),
  ])();
  outcomes.then(() => fetch("/cut"));`;

test("what fails from the first moment reaches the panel masked, and the app behaves as before", async ({
  page,
  widget,
  devServer,
  daemon,
}) => {
  const tag = await daemon.cli("widget", "add", devServer.url, "--agent", "script", "--cwd", daemon.work);
  devServer.serve("/", html(`<img src="/lamp.png">`, `${tag}<script src="/app.js"></script>`));
  devServer.serve("/app.js", FAILING);
  devServer.serve("/fine", "Fine");
  devServer.route("/cut", (request) => request.socket.destroy());
  const heard = await overhear(widget);
  const state = async () => (await heard("page")).at(-1);
  const logged = page.waitForEvent("console", (message) => message.text().includes("Can't load"));
  await page.goto(`${devServer.url}/?token=SECRET4`);

  await logged;
  expect(await page.evaluate("outcomes")).toEqual(["Fine", 404, "AbortError", "TypeError", 404, 200]);
  await expect.poll(() => page.evaluate("unhandled")).toEqual(["Nobody caught this", "Failed to fetch"]);

  await widget.open();
  const { route, errors = [], requests } = (await state()) ?? {};
  expect(route).toBe("/?token=[masked]");
  expect(errors.map(({ message }) => message).sort()).toEqual([
    `Can't load the cart {status: 401, accessToken: "[masked]"}`,
    "Uncaught (in promise) Error: Nobody caught this",
    "Uncaught (in promise) TypeError: Failed to fetch",
    "Uncaught TypeError: No card for Bearer [masked]",
  ]);
  const stacks = errors.map(({ stack }) => stack).join("\n");
  expect(stacks).toContain(`at pay (${devServer.url}/app.js:3:`);
  expect(stacks).not.toMatch(/loader|SECRET/);
  expect(requests?.toSorted((a, b) => (a.url < b.url ? -1 : 1))).toEqual([
    { method: "GET", url: "/cut", status: 0, count: 2 },
    { method: "PUT", url: "/stock", status: 404, count: 1 },
    { method: "GET", url: `${devServer.url}/lamp.png`, status: 404, count: 1 },
    { method: "POST", url: `${devServer.url}/orders?api_key=[masked]`, status: 404, count: 1 },
  ]);

  await page.evaluate(() => history.pushState(null, "", "/cart#top"));
  await expect.poll(state).toMatchObject({ route: "/cart#top" });
  await page.goBack();
  await expect.poll(state).toMatchObject({ route: "/?token=[masked]" });

  await page.evaluate(() => {
    for (let n = 1; n <= 100; n++) console.error(`${n} ${"long ".repeat(2_000)}`);
  });
  await expect
    .poll(async () =>
      (await state())?.errors.map(({ message }) => [Number.parseInt(message, 10), message.length]),
    )
    .toEqual(Array.from({ length: 10 }, (_, index) => [91 + index, 1_000]));
});
