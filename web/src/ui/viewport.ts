const KEYBOARD_MIN_PX = 120;

/** Keeps the page above the keyboard. On iOS, only `visualViewport` tells how much of the page is uncovered. */
export function fitToViewport() {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const root = document.documentElement;
  const fit = () => {
    // Pinch zoom also shrinks the visual viewport, but must not resize the page.
    if (viewport.scale > 1.01) return;
    root.style.setProperty("--viewport-height", `${viewport.height}px`);
    root.style.setProperty("--viewport-top", `${viewport.offsetTop}px`);
    root.classList.toggle("keyboard", root.clientHeight - viewport.height > KEYBOARD_MIN_PX);
  };
  viewport.addEventListener("resize", fit);
  viewport.addEventListener("scroll", fit);
  fit();
}
