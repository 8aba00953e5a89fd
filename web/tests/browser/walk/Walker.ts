import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, type Page } from "@playwright/test";
import type { Daemon } from "../../support/daemon";
import type { Link } from "../../support/link";
import type { Phone } from "../../support/phone";
import { ask, type Step, script, shell } from "../../support/script";

/** The controls that the walk aims at, each with how likely it is beside the others. */
const TARGETS: Record<string, number> = {
  Allow: 8,
  Deny: 8,
  "Answer later": 2,
  Review: 8,
  Back: 4,
  Send: 6,
  Steer: 1,
  Interrupt: 1,
  "Cancel turn": 0.5,
  "follow-up": 1,
  Continue: 4,
  "Edit queue": 3,
  Edit: 4,
  Remove: 2,
  "Send the edit too": 2,
  Save: 3,
  "Send as a new message": 3,
  Cancel: 0.5,
  Close: 1,
  "Keep editing": 2,
  Discard: 1,
};
const STREAM: Step = ["count", 15, 0.02];

type Move = { name: string; weight: number; make(): Promise<unknown> };
type Control = { name: string; x: number; y: number };

/** A hurried user on a bad connection. The seed fixes their choices, but what is on offer also depends on timing. */
export class Walker {
  readonly steps: string[] = [];

  private page: Page;
  private draws = 0;
  private isOffline = false;

  constructor(
    private seed: number,
    private phone: Phone,
    private daemon: Daemon,
    private link: Link,
    private session: string,
  ) {
    this.page = phone.page;
  }

  async step() {
    await this.page.evaluate(() => dispatchEvent(new Event("walk-step")));
    const moves = await this.possibleMoves();
    let remaining = this.random() * moves.reduce((sum, { weight }) => sum + weight, 0);
    for (const { name, weight, make } of moves) {
      remaining -= weight;
      if (remaining >= 0) continue;
      this.steps.push(name);
      await make();
      // This is the user's pace, which lets the agent and the network overtake them. Nothing depends on its length.
      return sleep(this.random() * 150);
    }
  }

  /** Reconnects and waits until all is sent. Returns the text that is left in the fields and the outbox. */
  async settle() {
    await this.page.evaluate(() => dispatchEvent(new Event("walk-step")));
    await this.reconnect();
    await expect(this.phone.cutOff).toHaveCount(0);
    // A refused message waits for the user, and holds up those behind it.
    await expect(this.page.locator(".outbox:not(:has([role=alert]))")).toHaveCount(0);
    return this.page
      .locator("textarea, .outbox")
      .evaluateAll((all) =>
        all.map((it) => (it instanceof HTMLTextAreaElement ? it.value : it.textContent)).join(" "),
      );
  }

  private random() {
    return (
      createHash("sha256")
        .update(`${this.seed}/${this.draws++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  private async possibleMoves(): Promise<Move[]> {
    let seen = await this.page.evaluate(survey);
    // A reload, or the shield against double taps, may leave nothing to tap for a moment.
    await expect(async () => {
      if (!seen.controls.length) seen = await this.page.evaluate(survey);
      expect(seen.controls, "the page answers").not.toEqual([]);
    }).toPass({ timeout: 20_000, intervals: [50] });
    const { controls, field, hasSheet } = seen;

    const taps = controls.flatMap((control) => {
      const weight =
        (TARGETS[control.name] ?? 0) / controls.filter(({ name }) => name === control.name).length;
      return [
        { name: `tap ${control.name}`, weight, make: () => this.tap(control) },
        { name: `double-tap ${control.name}`, weight, make: () => this.doubleTap(control) },
      ];
    });
    const word = `w${this.steps.length}x`;
    const { status, queue } = await this.daemon.get(`/sessions/${this.session}`);
    const work = () =>
      this.daemon.prompt(
        this.session,
        script(
          "Work",
          STREAM,
          ask(shell(`make ${this.steps.length}a`)),
          STREAM,
          ask(shell(`make ${this.steps.length}b`)),
          STREAM,
        ),
      );
    return [
      ...taps,
      { name: `type ${word}`, weight: field ? 12 : 0, make: () => this.type(field, word) },
      { name: "give the agent work", weight: queue.length > 1 ? 0 : status === "idle" ? 40 : 4, make: work },
      { name: "go Back", weight: hasSheet ? 2 : 0, make: () => this.goBack() },
      { name: "press Escape", weight: hasSheet ? 2 : 0, make: () => this.page.keyboard.press("Escape") },
      { name: "tap outside", weight: hasSheet ? 2 : 0, make: () => this.page.touchscreen.tap(195, 4) },
      // With text in a sheet, the browser would ask before it reloads.
      { name: "reload", weight: hasSheet && field ? 0 : 1.5, make: () => this.reload() },
      this.isOffline
        ? { name: "reconnect", weight: 6, make: () => this.reconnect() }
        : { name: "cut the network", weight: 2, make: async () => this.cut() },
    ];
  }

  private async tap({ x, y }: Control) {
    await this.page.touchscreen.tap(x, y);
  }

  private async doubleTap(control: Control) {
    await this.tap(control);
    await sleep(50 + this.random() * 200);
    await this.tap(control);
  }

  /** The word goes at the start, because a queued prompt may end in the agent's script. */
  private async type(field: string, word: string) {
    await this.page.evaluate((selector) => {
      const element = document.querySelector<HTMLTextAreaElement>(selector);
      element?.focus();
      element?.setSelectionRange(0, 0);
    }, field);
    await this.page.keyboard.insertText(`${word} `);
  }

  private async goBack() {
    await this.historyIsSettled();
    await this.page.evaluate(
      () =>
        new Promise((arrived) => {
          addEventListener("popstate", () => arrived(true), { once: true });
          history.back();
        }),
    );
  }

  private async reload() {
    await this.historyIsSettled();
    await this.page.reload();
  }

  /** The app adds and leaves a sheet's history entry a moment late, and a navigation of ours would race with that. */
  private historyIsSettled() {
    return this.page.waitForFunction(
      () => (history.state?.sheets ?? 0) === document.querySelectorAll("dialog").length,
    );
  }

  private cut() {
    this.isOffline = true;
    this.link.cut();
  }

  private reconnect() {
    this.isOffline = false;
    this.link.mend();
    return this.page.evaluate(() => dispatchEvent(new Event("online")));
  }
}

/** Runs in the page. Lists the buttons that a finger can reach, and names the field that can be typed in. */
function survey() {
  const reaches = (element: Element, x: number, y: number) =>
    element.contains(document.elementFromPoint(x, y));
  const controls = [...document.querySelectorAll("button:enabled:not([aria-disabled=true])")].flatMap(
    (button) => {
      const { left, right, top, height, width } = button.getBoundingClientRect();
      // The outer end of a wide button is where the composer has its cancel button, or Send.
      const inset = Math.min(20, width / 2);
      const [x, y] = [left + width / 2 < innerWidth / 2 ? left + inset : right - inset, top + height / 2];
      const kind = button.matches(".chip") ? "follow-up" : button.matches(".waiting-bar") ? "Review" : null;
      return reaches(button, x, y)
        ? { name: kind ?? button.ariaLabel ?? button.textContent ?? "", x, y }
        : [];
    },
  );
  const sheet = document.querySelector("dialog");
  const selector = sheet ? 'dialog[aria-label="Edit queue"] textarea' : ".composer textarea";
  return {
    controls,
    hasSheet: sheet !== null,
    field: document.querySelector(selector)?.checkVisibility() ? selector : "",
  };
}
