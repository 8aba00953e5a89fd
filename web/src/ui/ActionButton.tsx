import { Button } from "./Button";
import { useFormAction } from "./useAction";

type Props = { label: string; look?: string; disabled?: boolean; action(): Promise<unknown> };

/** A sheet's main button. It is disabled while `action` runs, and shows the error above itself if that fails. */
export function ActionButton({ label, look = "primary large", disabled, action }: Props) {
  const { busy, run, failure } = useFormAction();
  return (
    <>
      {failure}
      <Button look={look} label={label} disabled={busy || disabled} onClick={() => run(action)} />
    </>
  );
}
