import { useState } from "preact/hooks";
import { Button } from "./Button";
import { Callout } from "./Callout";
import { useAction } from "./useAction";

type Props = { label: string; look?: string; disabled?: boolean; action(): Promise<unknown> };

/** A sheet's main button. It is disabled while `action` runs, and shows the error above itself if that fails. */
export function ActionButton({ label, look = "primary large", disabled, action }: Props) {
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);
  return (
    <>
      {error && <Callout tone="danger" title={error} alert />}
      <Button look={look} label={label} disabled={busy || disabled} onClick={() => run(action)} />
    </>
  );
}
