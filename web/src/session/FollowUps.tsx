import { useRef } from "preact/hooks";
import { api } from "../api/client";
import { t } from "../i18n";
import { type Draft, newDraft } from "../state/drafts";
import { useAction } from "../ui/useAction";

export function FollowUps({ session }: { session: string }) {
  const { busy, run } = useAction();
  const unconfirmed = useRef<Draft | null>(null);

  async function send(text: string) {
    const draft = unconfirmed.current?.text === text ? unconfirmed.current : newDraft(text);
    unconfirmed.current = draft;
    await api.prompt(session, draft, "steer");
    unconfirmed.current = null;
  }

  return (
    <div class="chips">
      {Object.values(t.followUps).map(({ name, text }) => (
        <button
          key={name}
          type="button"
          class="chip"
          title={text}
          disabled={busy}
          onClick={() => run(() => send(text))}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
