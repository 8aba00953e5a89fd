import { api } from "../api/client";
import { t } from "../i18n";
import { agentName } from "../state/overview";
import { Ticked } from "../text/Ticked";
import { Callout } from "../ui/Callout";
import { Sheet } from "../ui/Sheet";
import { useAnswer } from "../ui/useAnswer";
import { Report } from "./Report";

export function DoctorSheet({ agent, cwd, onClose }: { agent: string; cwd?: string; onClose(): void }) {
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
