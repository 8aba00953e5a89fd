import type { JSX } from "preact";
import { Icon, type IconName } from "./Icon";

type Appearance = {
  label: string;
  /** More CSS classes, such as `primary`, `danger`, `large` or `small`. */
  look?: string;
  icon?: IconName;
};
type Props = Appearance & JSX.IntrinsicElements["button"];

export const Button = (props: Props) => drawButton("button", props);

/** A button that is drawn as text, with no box around it. */
export const TextButton = (props: Props) => drawButton("text-button", props);

/** A link that looks like a button. */
export function LinkButton({ label, look, icon, href }: Appearance & { href: string }) {
  return (
    <a class={look ? `button ${look}` : "button"} href={href}>
      {icon && <Icon name={icon} />}
      {label}
    </a>
  );
}

function drawButton(base: string, { label, look, icon, ...attributes }: Props) {
  return (
    <button type="button" class={look ? `${base} ${look}` : base} {...attributes}>
      {icon && <Icon name={icon} />}
      {label}
    </button>
  );
}
