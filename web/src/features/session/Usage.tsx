import type { Usage } from "../../api/types";
import { language, t } from "../../ui/i18n";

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

function money(amount: number, currency: string) {
  // `Intl` throws unless the currency is a three-letter code, and an agent may report a unit such as credits.
  if (!/^[a-z]{3}$/i.test(currency)) return `${amount.toLocaleString(language)} ${currency}`;
  return amount.toLocaleString(language, { style: "currency", currency });
}
