import { api } from "../../data/client";
import { agentName, refreshOverview } from "../../data/computer/current";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { CheckFooter } from "../../ui/text/CheckFooter";
import { useRequest } from "../../ui/useRequest";
import { DoctorReport } from "./DoctorReport";

export function DoctorSheet({ agent, cwd, onClose }: { agent: string; cwd?: string; onClose(): void }) {
  // The list of agents marks those that failed their last check.
  const { data, error, retry } = useRequest(() => api.doctor(agent, cwd).finally(refreshOverview));
  return (
    <Sheet title={t.doctor.title(agentName(agent))} onClose={onClose}>
      {data && <DoctorReport diagnosis={data} />}
      <CheckFooter answered={!!data} error={error} working={t.doctor.running} onRetry={retry} />
    </Sheet>
  );
}
