import type { FenceBlock, Widening } from "../../api/types";
import { Button } from "../../ui/Button";
import { formatAge } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { useNow } from "../../ui/useNow";
import { useShowMore } from "../../ui/useShowMore";
import { words } from "./i18n";
import "./leash.css";

const SHOWN = 5;

const isHost = ({ kind }: FenceBlock) => kind === "host" || kind === "address";

type Props = { blocked: FenceBlock[]; onWiden(widening: Widening): void };

export function BlockedList({ blocked, onWiden }: Props) {
  const now = useNow(30_000);
  const { shown, more } = useShowMore(blocked, SHOWN, words.blocked.more);
  return (
    <section aria-label={words.blocked.title}>
      <h3 class="group-title">{words.blocked.title}</h3>
      {!blocked.length && <p class="detail">{words.blocked.none}</p>}
      <ul class="rows">
        {shown.map((it) => {
          const { kind, subject, at, isOpen, widening } = it;
          return (
            <li key={`${kind} ${subject}`} class="row blocked">
              <span class="row-text">
                <span class="detail">
                  {words.blocked.kinds[kind]} · {formatAge(at, now)}
                </span>
                <span class="path">
                  <ExactText text={subject} />
                </span>
                {!widening && <span class="detail">{isOpen ? words.blocked.isOpen : whyClosed(it)}</span>}
              </span>
              {widening && (
                <Button
                  look="small"
                  label={words.blocked.widen}
                  aria-label={`${words.blocked.widen} ${words.blocked.kinds[kind]} ${subject}`}
                  onClick={() => onWiden(widening)}
                />
              )}
            </li>
          );
        })}
      </ul>
      {more}
      {!blocked.every(isHost) && <p class="detail group-note">{words.blocked.inferred}</p>}
    </section>
  );
}

const whyClosed = (blocked: FenceBlock) =>
  words.blocked.closed[isHost(blocked) ? "host" : blocked.kind === "port" ? "port" : "path"];
