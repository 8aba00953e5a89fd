import type { ComponentChildren } from "preact";

/** A box that may scroll. It is focusable, because otherwise the keyboard can't scroll it in Safari. */
export function ScrollBox({ class: look, children }: { class: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: scrolling is its interaction
    <div class={look} tabIndex={0}>
      {children}
    </div>
  );
}
