import type { Usage } from "../../api/types";
import { language, t } from "../../ui/i18n";
import { money } from "../../ui/text/money";

const NEARLY_FULL = 0.85;

const compact = new Intl.NumberFormat(language, { notation: "compact" }).format;

/** Shows context usage and cost, as rows to put inside a `<dl>`. */
export function UsageFacts({ usage: { used, size, cost } }: { usage: Usage }) {
  const share = size > 0 ? Math.min(used / size, 1) : 0;
  return (
    <>
      <dt>{t.usage.context}</dt>
      <dd>
        {t.usage.of(compact(used), compact(size))} · {share.toLocaleString(language, { style: "percent" })}
        <progress
          class={share < NEARLY_FULL ? "meter" : "meter full"}
          value={share}
          aria-label={t.usage.context}
        />
      </dd>
      {cost && (
        <>
          <dt>{t.usage.cost}</dt>
          <dd>{money(cost.amount, cost.currency)}</dd>
        </>
      )}
    </>
  );
}
