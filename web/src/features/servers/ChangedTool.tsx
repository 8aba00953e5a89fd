import { useRef } from "preact/hooks";
import type { Server } from "../../api/types";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Diff } from "../../ui/text/Diff";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { words } from "./i18n";

type Props = { server: string; change: Server["changed"][number]; onAnswered(): void };

export function ChangedTool({ server, change: { tool, fingerprint, before, after }, onAnswered }: Props) {
  const box = useRef<HTMLDivElement>(null);
  // The tool may change again just before the tap, and the user must not accept a version they haven't seen.
  const guarded = useTapGuard(box, fingerprint);
  const { busy, run } = useAction();
  const accept = () => run(() => api.acceptTool(server, tool, fingerprint).finally(onAnswered));
  return (
    <div ref={box} class="stack">
      <Callout tone="waiting" title={words.servers.changed}>
        {words.servers.changedDetail}
      </Callout>
      <Diff diff={{ path: tool, before, after }} />
      <Button label={words.servers.accept} disabled={busy} {...guarded(accept)} />
    </div>
  );
}
