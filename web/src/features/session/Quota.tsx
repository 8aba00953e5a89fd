import { Fragment } from "preact";
import type { QuotaWindow } from "../../api/types";
import { isNearlyUsed, percentUsed } from "../../data/session/quota";
import { formatTime, lookUp, t } from "../../ui/i18n";
import { useUpcoming } from "../../ui/useUpcoming";

const nameOf = ({ name }: QuotaWindow) =>
  lookUp(t.quota.names, name) ?? t.quota.named(name.replaceAll("_", " "));

function describe({ reached, usedPercent, resetsAt }: QuotaWindow) {
  const used = reached ? t.quota.reached : usedPercent !== null && t.quota.used(usedPercent);
  return [used, resetsAt && t.quota.resets(formatTime(resetsAt))].filter(Boolean).join(" · ");
}

/** Leaves out each limit that has reset since the agent reported it, because its figure is no longer true. */
function useCurrent(windows: QuotaWindow[]) {
  const upcoming = useUpcoming(windows.map(({ resetsAt }) => resetsAt));
  return windows.filter((window) =>
    window.resetsAt ? upcoming.includes(window.resetsAt) : describe(window),
  );
}

/** Shows the plan's usage limits, as rows to put inside a `<dl>`. */
export function QuotaFacts({ windows }: { windows: QuotaWindow[] }) {
  return useCurrent(windows).map((window) => (
    <Fragment key={window.name}>
      <dt class="limit-name">{nameOf(window)}</dt>
      <dd>
        {describe(window)}
        {(window.reached || window.usedPercent !== null) && (
          <progress
            class={isNearlyUsed(window) ? "meter full" : "meter"}
            max={100}
            value={percentUsed(window)}
            aria-label={nameOf(window)}
          />
        )}
      </dd>
    </Fragment>
  ));
}

/** One line about the fullest limit, once it is nearly used up. A limit with no reset time might be long stale. */
export function QuotaLine({ windows }: { windows: QuotaWindow[] }) {
  const [fullest] = useCurrent(windows)
    .filter((window) => window.resetsAt && isNearlyUsed(window))
    .sort((a, b) => percentUsed(b) - percentUsed(a));
  if (!fullest) return null;
  return (
    <p class="detail centered">
      {nameOf(fullest)}: {describe(fullest)}
    </p>
  );
}
