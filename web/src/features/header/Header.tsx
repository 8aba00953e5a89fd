import type { ComponentChildren } from "preact";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { Announcements } from "../announcements/Announcements";
import { OfflineBar } from "./OfflineBar";

type Props = {
  back?: string;
  /** The number of pending approvals to show as a badge on the back button. */
  waiting?: number;
  /** The number of sessions that stopped early, which the badge also counts. */
  stopped?: number;
  /** Shows the offline bar because this screen's own event stream is down. */
  disconnected?: boolean;
  children: ComponentChildren;
};

export function Header({ back, waiting = 0, stopped = 0, disconnected, children }: Props) {
  const count = waiting + stopped;
  return (
    <header class="header">
      <OfflineBar forced={disconnected} />
      <div class="column bar">
        {back && (
          <a
            class="icon-button"
            href={back}
            aria-label={count ? `${t.back}, ${t.home.waiting(waiting, stopped)}` : t.back}
          >
            <Icon name="back" />
            {count > 0 && <span class="badge" data-count={count} />}
          </a>
        )}
        {children}
      </div>
      <Announcements />
    </header>
  );
}
