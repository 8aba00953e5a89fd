import { number } from "../../ui/i18n";

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="line-counts">
      <span class="diff-added">+{number(added)}</span> <span class="diff-removed">−{number(removed)}</span>
    </span>
  );
}
