import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";

const DoctorSheet = lazySheet(async () => (await import("./DoctorSheet")).DoctorSheet);

/** The doctor's check starts the agent, so it runs only when the user taps. */
export function DoctorButton({ agent, cwd }: { agent: string; cwd?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look="small" icon="pulse" label={t.doctor.open} onClick={() => setOpen(true)} />
      {open && <DoctorSheet agent={agent} cwd={cwd} onClose={() => setOpen(false)} />}
    </>
  );
}
