import { host } from "../../data/host";
import type { Item } from "../../data/session/fold";
import { TextButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { actorName } from "../../ui/text/actorName";
import { Phrase } from "../../ui/text/Phrase";
import { useSheet } from "../../ui/useSheet";
import { words } from "./i18n";
import { LeashSheet } from "./LeashSheet";
import "./leash.css";

type Props = { session: string; event: Extract<Item, { kind: "leash" }>["event"] };

/** A line of the transcript: the leash has changed, or the fence has blocked something. */
export function LeashEntry({ session, event }: Props) {
  const review = useSheet((close) => <LeashSheet session={session} onClose={close} />);
  if (event.type === "leash_changed")
    return <p class="turn-end">{words.changed[event.leash](actorName(event.by))}</p>;
  return (
    <div class="blocked-entry">
      <Icon name="shield" />
      <p>
        <Phrase text={words.blocked.entry[event.kind]} values={{ subject: event.subject }} />
      </p>
      {/* A widget's token can neither see the fence nor widen it. */}
      {!host().panel && <TextButton label={words.blocked.review} onClick={review} />}
    </div>
  );
}
