import { Icon, type IconName } from "./Icon";

export function EmptyState({ icon, title, detail }: { icon: IconName; title: string; detail: string }) {
  return (
    <div class="nothing">
      <Icon name={icon} />
      <strong>{title}</strong>
      <p class="detail">{detail}</p>
    </div>
  );
}
