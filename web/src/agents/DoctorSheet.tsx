import { api } from "../api/client";
import { t } from "../i18n";
import { agentName } from "../state/overview";
import { CheckFooter } from "../ui/CheckFooter";
import { Sheet } from "../ui/Sheet";
import { useAnswer } from "../ui/useAnswer";
import { Report } from "./Report";

export function DoctorSheet({ agent, cwd, onClose }: { agent: string; cwd?: string; onClose(): void }) {
  const { answer, error, ask } = useAnswer(() => api.doctor(agent, cwd));
  return (
    <Sheet title={t.doctor.title(agentName(agent))} onClose={onClose}>
      {answer && <Report diagnosis={answer} />}
      <CheckFooter answered={!!answer} error={error} working={t.doctor.running} onAgain={ask} />
    </Sheet>
  );
}
