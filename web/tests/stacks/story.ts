import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { Picked } from "../../src/widget/protocol";
import type { Daemon } from "../support/daemon";
import { type DevProxy, expect, type Widget } from "../support/widget";
import { type Agent, picksHeard } from "./agents";
import type { App } from "./app";
import type { Expected, Stack } from "./stacks";

type Tools = {
  widget: Widget;
  daemon: Daemon;
  devProxy(target: string, ...flags: string[]): Promise<DevProxy>;
};

/** Picks elements, has the agent edit one, and picks them again in the page that hot reload has changed. */
export async function pickAndEdit(
  { elements }: Stack,
  app: App,
  agent: Agent,
  { widget, daemon, devProxy }: Tools,
) {
  const { page, panel } = widget;
  const { url } = await devProxy(app.url, "--agent", agent.id, "--cwd", app.folder);
  const faults = watch(page, [url, daemon.url]);
  await page.goto(url);
  await hydrated(page);
  const sameDocument = await page.evaluateHandle(() => document);

  await widget.open();
  await widget.button("Settings").click();
  await panel.getByRole("radio", { name: new RegExp(`^${agent.provider}`) }).check();
  await widget.button("Close").click();

  const file_path = join(app.folder, elements[0].file);
  const turnsEnd = async (count: number) => {
    const ended = async () => {
      const [session] = (await daemon.get("/sessions")).sessions;
      return (await daemon.events(session.id)).filter(({ type }) => type === "turn_ended");
    };
    await expect.poll(ended).toMatchObject(Array(count).fill({ stopReason: "end_turn" }));
  };
  const chips = panel
    .getByRole("list", { name: "Sent with your message" })
    .getByRole("listitem")
    .filter({ hasText: /\w\.[a-z]+/ });
  const point = async (turn: number) => {
    for (const [index, { text }] of elements.entries()) {
      await widget.pick(page.locator("main").getByText(text));
      await expect(chips).toHaveCount(index + 1);
    }
    await widget.send(agent.read(file_path));
    await turnsEnd(turn);
    const heard = picksHeard(agent, daemon).at(-1);
    expect(heard?.map(summary)).toEqual(elements.map((element) => expected(element, app)));
  };
  await point(1);

  // The new line moves all that follows it, which leaves what React and the bundlers recorded out of date.
  const added = `Edit ${readFileSync(file_path, "utf8").split("\n").length}`;
  await widget.send(agent.edit({ file_path, old_string: "<h2>", new_string: `<h3>${added}</h3>\n<h2>` }));
  const approval = panel.getByRole("region", { name: "Approval" });
  await expect(approval).toContainText(added);
  expect(readFileSync(file_path, "utf8")).not.toContain(added);
  await approval.getByRole("button", { name: "Allow", exact: true }).click();
  await expect(page.getByRole("heading", { name: added })).toBeVisible();
  await turnsEnd(2);

  await point(3);
  expect(await sameDocument.evaluate((first) => first === document)).toBe(true);
  await expect(panel.getByRole("log", { name: "Transcript" })).toContainText(agent.read(file_path));
  expect(faults).toEqual([]);
}

function summary({ componentName, components, source, note }: Picked) {
  const names = components.map(({ name }) => name);
  return { componentName, components: names, file: source?.fileName, line: source?.lineNumber, note };
}

function expected({ text, components, file, line, note }: Expected, app: App) {
  const lines = readFileSync(join(app.folder, file), "utf8").split("\n");
  return {
    componentName: components[0],
    components,
    file,
    line: line ? lines.findIndex((written) => written.includes(text)) + 1 : undefined,
    note: note && expect.stringMatching(note),
  };
}

/** Collects the page's errors, and whatever goes round the proxy, as Vite's hot reload does when a tunnel fails. */
function watch(page: Page, ours: string[]) {
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    const isFault = message.type() === "error" || /hydrat/i.test(message.text());
    const { url } = message.location();
    // No app has an icon.
    if (isFault && !url.endsWith("/favicon.ico")) faults.push(`${message.text()} (${url})`);
  });
  const checkAddress = (connection: { url(): string }) => {
    const { port } = new URL(connection.url());
    if (port && !ours.some((url) => new URL(url).port === port))
      faults.push(`Not proxied: ${connection.url()}`);
  };
  page.on("request", checkAddress);
  page.on("websocket", checkAddress);
  return faults;
}

/** Every framework marks the elements that it has taken over with fields such as `__vue__`. */
async function hydrated(page: Page) {
  const marked = (all: Element[]) =>
    all.some((one) => Object.getOwnPropertyNames(one).some((key) => key.startsWith("__")));
  await expect.poll(() => page.locator("main *").evaluateAll(marked)).toBe(true);
}
