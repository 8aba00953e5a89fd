import type { Page } from "@playwright/test";

/** A tap that the user meant, with what the page showed at that moment. */
export type Tap = {
  /** The control's label. */
  name: string;
  /** The text of the approval, or of the unsent message, that the control belongs to. */
  about: string;
  /** The text of the sheet's field if a sheet is open, and otherwise the composer's. */
  field: string;
  inSheet: boolean;
  /** The message that the control sends, if it is a one-tap follow-up. */
  followUp?: string;
};

export type Testimony = { taps: Tap[]; typed: string[] };

/** A second tap later than this, as on a busy machine, is a tap of its own. */
const DOUBLE_TAP_MS = 500;

/**
 * Notes what reached the page, since a tap or a word may meet something other than what the walk aimed at. The notes
 * are in `sessionStorage`, which outlasts a reload.
 */
export const installWitness = (page: Page) =>
  page.addInitScript((doubleTapMs) => {
    function note<Kind extends keyof Testimony>(kind: Kind, entry: Testimony[Kind][number]) {
      const key = `witness.${kind}`;
      sessionStorage.setItem(
        key,
        JSON.stringify([...JSON.parse(sessionStorage.getItem(key) ?? "[]"), entry]),
      );
    }

    let presses: number[] = [];
    addEventListener("walk-step", () => {
      presses = [];
    });
    addEventListener("pointerdown", () => presses.push(performance.now()), true);
    document.addEventListener(
      "input",
      (event) => note("typed", (event as InputEvent).data?.trim() ?? ""),
      true,
    );
    document.addEventListener(
      "click",
      ({ target }) => {
        const [first = 0, second] = presses;
        const control = (target as Element).closest("button");
        if (!control || (second !== undefined && second - first < doubleTapMs)) return;
        const sheet = control.closest("dialog");
        note("taps", {
          name: control.ariaLabel ?? control.textContent ?? "",
          about: control.closest(".approval, .outbox li")?.textContent ?? "",
          field: (sheet ?? document.querySelector(".composer"))?.querySelector("textarea")?.value ?? "",
          inSheet: sheet !== null,
          followUp: control.matches(".chip") ? control.title : undefined,
        });
      },
      true,
    );
  }, DOUBLE_TAP_MS);

export const testimonyOf = (page: Page): Promise<Testimony> =>
  page.evaluate(() => ({
    taps: JSON.parse(sessionStorage.getItem("witness.taps") ?? "[]"),
    typed: JSON.parse(sessionStorage.getItem("witness.typed") ?? "[]"),
  }));
