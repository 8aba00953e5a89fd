import { api } from "../../data/client";
import { agentName } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { CheckFooter } from "../../ui/text/CheckFooter";
import { useAnswer } from "../../ui/useRequest";
import { Report } from "./DoctorReport";

export function DoctorSheet({ agent, cwd, onClose }: { agent: string; cwd?: string; onClose(): void }) {
  const { answer, error, ask } = useAnswer(() => api.doctor(agent, cwd));
  return (
    <Sheet title={t.doctor.title(agentName(agent))} onClose={onClose}>
      {answer && <Report diagnosis={answer} />}
      <CheckFooter answered={!!answer} error={error} working={t.doctor.running} onAgain={ask} />
    </Sheet>
  );
}
