import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { useSheet } from "../../ui/useSheet";

const DoctorSheet = lazySheet(async () => (await import("./DoctorSheet")).DoctorSheet);

/** The doctor's check starts the agent, so it runs only when the user taps. */
export function DoctorButton({ agent, cwd }: { agent: string; cwd?: string }) {
  const open = useSheet((close) => <DoctorSheet agent={agent} cwd={cwd} onClose={close} />);
  return <Button look="small" icon="pulse" label={t.doctor.open} onClick={open} />;
}
