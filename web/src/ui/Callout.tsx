import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

type Props = {
  tone: "quiet" | "waiting" | "danger";
  title: string;
  /** Makes a screen reader announce the callout when it appears. */
  alert?: boolean;
  children?: ComponentChildren;
};

export function Callout({ tone, title, alert, children }: Props) {
  return (
    <div class={`callout ${tone}`} role={alert ? "alert" : undefined}>
      <Icon name={tone === "quiet" ? "info" : "warning"} />
      <div>
        <strong>{title}</strong>
        {children && <div class="callout-detail">{children}</div>}
      </div>
    </div>
  );
}
