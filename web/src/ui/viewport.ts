const KEYBOARD_MIN_PX = 120;

/** On iOS the keyboard covers the page, and only `visualViewport` tells how much is left. */
export function fitToViewport() {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const root = document.documentElement;
  const fit = () => {
    // Pinching shrinks the viewport too, and must not shrink the page.
    if (viewport.scale > 1.01) return;
    root.style.setProperty("--viewport-height", `${viewport.height}px`);
    root.style.setProperty("--viewport-top", `${viewport.offsetTop}px`);
    root.classList.toggle("keyboard", root.clientHeight - viewport.height > KEYBOARD_MIN_PX);
  };
  viewport.addEventListener("resize", fit);
  viewport.addEventListener("scroll", fit);
  fit();
}
