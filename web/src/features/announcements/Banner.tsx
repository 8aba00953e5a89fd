import { useState } from "preact/hooks";
import type { Announcement } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { computers } from "../../data/computer/computers";
import { Button } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { formatAge } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { useSheet } from "../../ui/useSheet";
import { words } from "./i18n";
import { AnnouncementDetails, countOf, headline } from "./wording";
import "./announcements.css";

const SCREENS = {
  device_paired: { link: "devices", icon: "phone" },
  agent_added: { link: "agents", icon: "agent" },
  policy_changed: { link: "rules", icon: "shield" },
  server_changed: { link: "servers", icon: "plug" },
  project_changed: { link: "projects", icon: "folder" },
  tool_changed: { link: "servers", icon: "plug" },
} as const;

type Announced = { computer: Computer; event: Announcement };

/** Where the user can look into an announcement, and take its change back. */
function placeOf({ computer, event }: Announced) {
  if (event.type === "leash_changed")
    return { href: computer.href.session(event.session ?? ""), icon: "shield" } as const;
  const { link, icon } = SCREENS[event.type];
  return { href: computer.href[link], icon };
}

/** Each computer's announcements stay in order, because dismissing one also dismisses all earlier ones. */
const announced = (): Announced[] =>
  computers.value.flatMap((computer) =>
    computer.announcements.events.value.map((event) => ({ computer, event })),
  );

const dismiss = ({ computer, event }: Announced) => computer.announcements.dismissThrough(event.seq);

/** Shows the oldest announcement inline, so that it covers nothing, with a button that lists the rest. */
export function Banner() {
  const listAll = useSheet((close) => <AllSheet onClose={close} />);
  const all = announced();
  const [oldest] = all;
  const count = all.reduce((sum, { event }) => sum + countOf(event), 0);
  if (!oldest) return null;
  return (
    <aside class="announcement" aria-label={words.label}>
      <div class="column">
        <AnnouncementLink {...oldest} />
        {count > 1 && (
          <button
            type="button"
            class="text-button"
            aria-label={`+${count - 1} · ${words.seeAll(count)}`}
            onClick={listAll}
          >
            +{count - 1}
          </button>
        )}
        <button type="button" class="icon-button" aria-label={words.dismiss} onClick={() => dismiss(oldest)}>
          <Icon name="close" />
        </button>
      </div>
    </aside>
  );
}

function AllSheet({ onClose }: { onClose(): void }) {
  // The list is fixed when the sheet opens, so that "Dismiss all" can't dismiss one that has only just arrived.
  const [listed] = useState(announced);
  function dismissAll() {
    listed.forEach(dismiss);
    onClose();
  }
  return (
    <Sheet title={words.label} onClose={onClose}>
      <ul class="rows">
        {listed.map(({ computer, event }) => (
          <li key={`${computer.device}/${event.seq}`} class="row">
            <AnnouncementLink computer={computer} event={event} onOpen={onClose} />
            <time class="detail">{formatAge(event.at, Date.now())}</time>
          </li>
        ))}
      </ul>
      <Button look="large" label={words.dismissAll} onClick={dismissAll} />
    </Sheet>
  );
}

function AnnouncementLink({ computer, event, onOpen }: Announced & { onOpen?(): void }) {
  const { href, icon } = placeOf({ computer, event });
  return (
    <a class="notice" href={href} onClick={onOpen}>
      <Icon name={icon} />
      <span>
        <strong>{[computer.label.value, headline(event, computer)].filter(Boolean).join(" · ")}</strong>
        <span class="notice-details">
          <AnnouncementDetails event={event} />
        </span>
      </span>
    </a>
  );
}
