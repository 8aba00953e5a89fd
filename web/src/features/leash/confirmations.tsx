import type { Leash, Widening } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { Sheet } from "../../ui/Sheet";
import { ExactText } from "../../ui/text/ExactText";
import { Phrase } from "../../ui/text/Phrase";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { ClosesTerminal } from "../terminal/ClosesTerminal";
import { leashApi } from "./api";
import { words } from "./i18n";
import { useFenceAction } from "./useFenceAction";

type ChangeProps = { session: string; leash: Leash; onBack(): void; onClose(): void };

/** Asks before the leash is shortened or lengthened, which stops the agent. */
export function ChangeSheet({ session, leash, onBack, onClose }: ChangeProps) {
  const { busy, run, failure } = useFenceAction();
  const { data: current } = useResource(() => api.session(session), []);
  const { title, effect, confirm } = words.change[leash];
  return (
    <Sheet title={title} onClose={onClose}>
      <p>{effect}</p>
      {leash === "short" && <Callout tone="waiting" title={words.change.short.warning} />}
      <p class="muted">{words.change.stops}</p>
      <ClosesTerminal terminal={current?.terminal} />
      {failure}
      <ConfirmButtons
        label={confirm}
        disabled={busy}
        onBack={onBack}
        onConfirm={() => run(() => leashApi().set(session, leash).then(onClose))}
      />
    </Sheet>
  );
}

type WidenProps = { session: string; widening: Widening; project: string; onBack(): void };

/** Shows exactly what will be opened, which for a missing file is the folder above it. */
export function WidenSheet({ session, widening, project, onBack }: WidenProps) {
  const { busy, run, failure } = useFormAction();
  const { title, risk } = words.widen.kinds[widening.kind];
  const isRule = widening.kind === "host" || widening.kind === "address";
  return (
    <Sheet title={title} onClose={onBack}>
      <p class="code">
        <ExactText text={widening.subject} />
      </p>
      <Callout tone="waiting" title={risk} />
      <p class="muted">
        <Phrase text={isRule ? words.widen.asRule : words.widen.asSetting} values={{ project }} />
      </p>
      {failure}
      <ConfirmButtons
        label={words.widen.confirm}
        disabled={busy}
        onBack={onBack}
        onConfirm={() => run(() => leashApi().widen(session, widening).then(onBack))}
      />
    </Sheet>
  );
}
