import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { TextButton } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";

const SendLaterSheet = lazySheet(async () => (await import("./SendLaterSheet")).SendLaterSheet);

type Props = { session: Session; iconOnly: boolean; disabled: boolean; onSend(notBefore: string): void };

/** The button that sends the draft for a later time, which it asks for. */
export function SendLater({ session, iconOnly, disabled, onSend }: Props) {
  const [choosing, setChoosing] = useState(false);
  const button = {
    icon: "history",
    label: t.later.title,
    disabled,
    onClick: () => setChoosing(true),
  } as const;
  return (
    <>
      {iconOnly ? <IconButton {...button} /> : <TextButton look="quiet" {...button} />}
      {choosing && <SendLaterSheet session={session} onChoose={onSend} onClose={() => setChoosing(false)} />}
    </>
  );
}
