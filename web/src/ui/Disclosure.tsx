import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";

type Props = {
  summary: ComponentChildren;
  /** Called only while open, because a body can be costly to draw. */
  children(): ComponentChildren;
};

/** One muted line that opens. */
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
