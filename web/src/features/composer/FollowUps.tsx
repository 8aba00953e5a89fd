import type { Session } from "../../api/types";
import { randomId } from "../../data/session/drafts";
import { enqueue, outboxOf } from "../../data/session/outbox";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { useSheet } from "../../ui/useSheet";
import { followUps } from "./savedFollowUps";

const FollowUpsSheet = lazySheet(async () => (await import("./FollowUpsSheet")).FollowUpsSheet);

export function FollowUps({ session: { id, turn } }: { session: Session }) {
  const edit = useSheet((close) => <FollowUpsSheet onClose={close} />);
  const unsent = outboxOf(id);
  return (
    <div class="chips">
      <div class="chip-list">
        {followUps.value.map(({ name, text }) => (
          <button
            type="button"
            class="chip one-line"
            title={text}
            disabled={unsent.some((prompt) => prompt.text === text)}
            onClick={() => enqueue(id, { id: randomId(), text, delivery: "steer", turn })}
          >
            {name}
          </button>
        ))}
      </div>
      <IconButton icon="edit" label={t.oneTap.open} onClick={edit} />
    </div>
  );
}
