import { isTextField } from "./textFields";

const KEYBOARD_MIN_PX = 120;
/** Below this height, a session hides the lines above its transcript to leave room for the composer. */
const CRAMPED_PX = 440;

/**
 * Keeps the page above the keyboard. On iOS, only `visualViewport` tells how much of the page is uncovered. An
 * installed app goes on reporting the old size after the keyboard has gone, so it is read only while a field has focus.
 */
export function fitToViewport() {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const root = document.documentElement;
  // Safari sends no `focusout` when the focused field is removed from the page.
  const removals = new MutationObserver(() => isTextField(document.activeElement) || fit());

  const fit = () => {
    if (!isTextField(document.activeElement)) {
      removals.disconnect();
      root.style.removeProperty("--viewport-height");
      root.style.removeProperty("--viewport-top");
      root.classList.remove("keyboard", "cramped");
      return;
    }
    // Pinch zoom also shrinks the visual viewport, but must not resize the page.
    if (viewport.scale > 1.01) return;
    removals.observe(document.body, { subtree: true, childList: true });
    root.style.setProperty("--viewport-height", `${viewport.height}px`);
    root.style.setProperty("--viewport-top", `${viewport.offsetTop}px`);
    root.classList.toggle("keyboard", root.clientHeight - viewport.height > KEYBOARD_MIN_PX);
    root.classList.toggle("cramped", viewport.height < CRAMPED_PX);
  };
  viewport.addEventListener("resize", fit);
  viewport.addEventListener("scroll", fit);
  // The delay lets the tap that moved the focus finish before the page moves.
  for (const type of ["focusin", "focusout"]) addEventListener(type, () => setTimeout(fit));
}
