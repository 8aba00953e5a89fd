import type { ComponentChildren } from "preact";
import { Icon } from "../../ui/Icon";
import { language } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";

type Props = { name: string; size: number; picture?: string; state?: ComponentChildren };

/** Shows a file in a list: its thumbnail or an icon, its name, and its size or upload state. */
export function FileTile({ name, size, picture, state }: Props) {
  return (
    <>
      <span class="file-picture">{picture ? <img src={picture} alt="" /> : <Icon name="read" />}</span>
      <span class="row-text">
        <span class="one-line">
          <ExactText text={name} />
        </span>
        <span class="detail">{state ?? readableSize(size)}</span>
      </span>
    </>
  );
}

export function readableSize(bytes: number) {
  const [unit, amount] = bytes < 1e6 ? ["kilobyte", Math.ceil(bytes / 1e3)] : ["megabyte", bytes / 1e6];
  return amount.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}
