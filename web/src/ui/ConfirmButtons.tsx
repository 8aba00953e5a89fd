import { useRef } from "preact/hooks";
import { Button } from "./Button";
import { t } from "./i18n";
import { useTapGuard } from "./useTapGuard";

type Props = { label: string; disabled: boolean; onBack(): void; onConfirm(): void };

/** The yes to something that was shown for review. */
export function ConfirmButtons({ label, disabled, onBack, onConfirm }: Props) {
  // It appears under the finger that asked for the review.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, "");
  return (
    <div ref={buttons} class="button-pair">
      <Button look="large" label={t.back} onClick={onBack} />
      <Button look="primary large" label={label} disabled={disabled} {...guarded(onConfirm)} />
    </div>
  );
}
