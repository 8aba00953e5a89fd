import { formatNumber } from "../../ui/i18n";

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="line-counts">
      <span class="diff-added">+{formatNumber(added)}</span>{" "}
      <span class="diff-removed">−{formatNumber(removed)}</span>
    </span>
  );
}
