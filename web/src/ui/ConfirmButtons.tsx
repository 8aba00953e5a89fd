import { useRef } from "preact/hooks";
import { Button } from "./Button";
import { t } from "./i18n";
import { useTapGuard } from "./useTapGuard";

type Props = { label: string; disabled: boolean; onBack(): void; onConfirm(): void };

/** The Back and confirm buttons under something that the user has been asked to review. */
export function ConfirmButtons({ label, disabled, onBack, onConfirm }: Props) {
  // These buttons appear where the Review button was, so guard against a double tap.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, "");
  return (
    <div ref={buttons} class="button-pair">
      <Button look="large" label={t.back} onClick={onBack} />
      <Button look="primary large" label={label} disabled={disabled} {...guarded(onConfirm)} />
    </div>
  );
}
