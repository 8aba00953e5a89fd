import { useState } from "preact/hooks";
import type { Announcement } from "../api/types";
import { age, t } from "../i18n";
import { href } from "../route";
import { announcements, dismissThrough } from "../state/announcements";
import { Icon } from "../ui/Icon";
import { Sheet } from "../ui/Sheet";
import { countOf, Details, headline } from "./wording";

const SCREENS = {
  device_paired: { link: href.devices, icon: "phone" },
  agent_added: { link: href.agents, icon: "agent" },
  policy_changed: { link: href.rules, icon: "shield" },
} as const;

/** The oldest announcement, in the flow of the page so that it covers nothing. The rest are a tap away. */
export function Announcements() {
  const [listing, setListing] = useState(false);
  const all = announcements.value;
  const [oldest] = all;
  const count = all.reduce((sum, event) => sum + countOf(event), 0);
  return (
    <div aria-live="polite">
      {oldest && (
        <aside class="announcement" aria-label={t.announcements.label}>
          <div class="column">
            <Notice event={oldest} />
            {count > 1 && (
              <button
                type="button"
                class="text-button"
                aria-label={t.announcements.seeAll(count)}
                onClick={() => setListing(true)}
              >
                +{count - 1}
              </button>
            )}
            <button
              type="button"
              class="icon-button"
              aria-label={t.announcements.dismiss}
              onClick={() => dismissThrough(oldest.seq)}
            >
              <Icon name="close" />
            </button>
          </div>
        </aside>
      )}
      {listing && <AllSheet onClose={() => setListing(false)} />}
    </div>
  );
}

function AllSheet({ onClose }: { onClose(): void }) {
  // As they were on opening, so that one that arrives under the finger isn't dismissed unseen.
  const [listed] = useState(announcements.peek());
  function dismissAll() {
    dismissThrough(listed.at(-1)?.seq ?? 0);
    onClose();
  }
  return (
    <Sheet title={t.announcements.label} onClose={onClose}>
      <ul class="rows">
        {listed.map((event) => (
          <li key={event.seq} class="row">
            <Notice event={event} onOpen={onClose} />
            <time class="detail">{age(event.at, Date.now())}</time>
          </li>
        ))}
      </ul>
      <button type="button" class="button large" onClick={dismissAll}>
        {t.announcements.dismissAll}
      </button>
    </Sheet>
  );
}

function Notice({ event, onOpen }: { event: Announcement; onOpen?(): void }) {
  const { link, icon } = SCREENS[event.type];
  return (
    <a class="notice" href={link} onClick={onOpen}>
      <Icon name={icon} />
      <span>
        <strong>{headline(event)}</strong>
        <span class="notice-details">
          <Details event={event} />
        </span>
      </span>
    </a>
  );
}
