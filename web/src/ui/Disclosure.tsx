import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";

type Props = {
  summary: ComponentChildren;
  /** Renders the body. It is called only while expanded, because a body can be expensive to render. */
  children(): ComponentChildren;
};

/** A muted summary line that expands to show more. */
export function Disclosure({ summary, children }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <div class="disclosure">
      <button type="button" class="line" aria-expanded={open} onClick={() => setOpen(!open)}>
        {summary}
        <Icon name={open ? "down" : "forward"} />
      </button>
      {open && <div class="disclosure-body">{children()}</div>}
    </div>
  );
}
