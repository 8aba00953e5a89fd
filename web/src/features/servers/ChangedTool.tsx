import { useRef } from "preact/hooks";
import type { Server } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Diff } from "../../ui/text/Diff";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";

type Props = { server: string; change: Server["changed"][number]; onAnswered(): void };

export function ChangedTool({ server, change: { tool, fingerprint, before, after }, onAnswered }: Props) {
  const box = useRef<HTMLDivElement>(null);
  // The tool may change again just before the tap, and the user must not accept a version they haven't seen.
  const guarded = useTapGuard(box, fingerprint);
  const { busy, run } = useAction();
  const accept = () => run(() => api.acceptTool(server, tool, fingerprint).finally(onAnswered));
  return (
    <div ref={box} class="stack">
      <Callout tone="waiting" title={t.servers.changed}>
        {t.servers.changedDetail}
      </Callout>
      <Diff diff={{ path: tool, before, after }} />
      <Button label={t.servers.accept} disabled={busy} {...guarded(accept)} />
    </div>
  );
}
