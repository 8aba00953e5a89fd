import type { ComponentChildren } from "preact";

type Props = {
  class?: string;
  /** For a page that may hold only text, which a keyboard must still scroll. */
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
