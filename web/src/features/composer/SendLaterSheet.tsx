import type { Session } from "../../api/types";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { TimeChoices } from "./TimeChoices";

type Props = { session: Session; onChoose(time: string): void; onClose(): void };

export function SendLaterSheet({ session, onChoose, onClose }: Props) {
  return (
    <Sheet title={t.later.title} onClose={onClose}>
      <TimeChoices
        session={session}
        onChoose={(time) => {
          onClose();
          onChoose(time);
        }}
      />
    </Sheet>
  );
}
