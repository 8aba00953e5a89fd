import { useState } from "preact/hooks";
import { api } from "../api/client";
import { t } from "../i18n";
import { agentName } from "../state/overview";
import { Ticked } from "../text/Ticked";
import { Callout } from "../ui/Callout";
import { Icon } from "../ui/Icon";
import { Sheet } from "../ui/Sheet";
import { useAnswer } from "../ui/useAnswer";
import { Report } from "./Report";

type Props = { agent: string; cwd?: string };

/** The doctor starts the agent, so it runs only on a tap. */
export function DoctorButton({ agent, cwd }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button small" onClick={() => setOpen(true)}>
        <Icon name="pulse" />
        {t.doctor.open}
      </button>
      {open && <DoctorSheet agent={agent} cwd={cwd} onClose={() => setOpen(false)} />}
    </>
  );
}

function DoctorSheet({ agent, cwd, onClose }: Props & { onClose(): void }) {
  const { answer, error, ask } = useAnswer(() => api.doctor(agent, cwd));
  return (
    <Sheet title={t.doctor.title(agentName(agent))} onClose={onClose}>
      {answer && <Report diagnosis={answer} />}
      {error && (
        <Callout tone="danger" title={t.doctor.failed} alert>
          <Ticked text={error} />
        </Callout>
      )}
      {answer || error ? (
        <button type="button" class="button large" onClick={ask}>
          {t.doctor.again}
        </button>
      ) : (
        <p class="working">{t.doctor.running}</p>
      )}
    </Sheet>
  );
}
