import type { FromPage } from "../../../src/widget/protocol";
import type { Widget } from "../../support/widget";

/** Listens in on what the page tells the panel. Call it before the page is opened. */
export async function overhear(widget: Widget) {
  await widget.page.addInitScript(() => {
    if (window === top) return;
    const heard: unknown[] = [];
    Object.assign(window, { heard });
    addEventListener("message", ({ data }) => heard.push(data));
  });

  return async <Kind extends FromPage["longleash"]>(kind: Kind) => {
    const all: FromPage[] = await widget.panel.locator("html").evaluate(() => Reflect.get(window, "heard"));
    return all.filter((message): message is FromPage & { longleash: Kind } => message.longleash === kind);
  };
}
