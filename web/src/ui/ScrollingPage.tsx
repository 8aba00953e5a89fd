import type { ComponentChildren } from "preact";

type Props = {
  class?: string;
  /** Set this if the page may contain only text, so that the keyboard can still scroll it. */
  focusable?: boolean;
  children: ComponentChildren;
};

/** The part of a screen that scrolls, between its header and its footer. */
export function ScrollingPage({ class: look, focusable, children }: Props) {
  return (
    <main class="scroller" tabIndex={focusable ? 0 : undefined}>
      <div class={look ? `column page ${look}` : "column page"}>{children}</div>
    </main>
  );
}
