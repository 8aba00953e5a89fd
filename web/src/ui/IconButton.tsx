import { Icon, type IconName } from "./Icon";

type Props = { icon: IconName; label: string; disabled?: boolean; onClick(event: MouseEvent): void };

export function IconButton({ icon, label, ...button }: Props) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} {...button}>
      <Icon name={icon} />
    </button>
  );
}
