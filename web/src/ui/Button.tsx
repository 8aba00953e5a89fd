import type { JSX } from "preact";
import { Icon, type IconName } from "./Icon";

type Props = JSX.IntrinsicElements["button"] & {
  label: string;
  /** More CSS classes, such as `primary`, `danger`, `large` or `small`. */
  look?: string;
  icon?: IconName;
};

export const Button = (props: Props) => drawButton("button", props);

/** A button that is drawn as text, with no box around it. */
export const TextButton = (props: Props) => drawButton("text-button", props);

function drawButton(base: string, { label, look, icon, ...attributes }: Props) {
  return (
    <button type="button" class={look ? `${base} ${look}` : base} {...attributes}>
      {icon && <Icon name={icon} />}
      {label}
    </button>
  );
}
