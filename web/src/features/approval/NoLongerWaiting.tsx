import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { describeResolution } from "../../ui/text/resolution";
import { useResource } from "../../ui/useResource";

/** Asks the daemon what ended an approval. The result is undefined if that can't be found out. */
export async function whatEnded(id: string) {
  const { resolution, kind } = (await api.approval(id).catch(() => undefined)) ?? {};
  return resolution ? describeResolution(t.outcome, resolution, kind === "question") : undefined;
}

/** Stands in place of an approval that a link named, and that has ended. */
export function NoLongerWaiting({ id }: { id: string }) {
  return (
    <Callout tone="quiet" title={t.answering.settled} alert>
      {useResource(() => whatEnded(id), [id]).data}
    </Callout>
  );
}
