import { inbox, stoppedSessions } from "../../data/computer/computers";
import { href, route } from "../../data/route";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { HomeBar, NewSessionButton } from "../home/HomeParts";
import { SessionList } from "../home/SessionList";
import { listingShortcuts } from "./Shortcuts";

export function Sidebar() {
  const waiting = inbox.value.length;
  const stopped = stoppedSessions.value.length;
  const listShortcuts = () => {
    listingShortcuts.value = true;
  };
  return (
    <nav class="sidebar" aria-label={t.desktop.sessions}>
      <div class="header">
        <div class="bar">
          <HomeBar />
        </div>
      </div>
      <div class="scroller">
        <div class="column page">
          <div class="rows">
            <a
              class="row compact"
              href={href.home}
              aria-current={route.value.screen === "home" ? "page" : undefined}
            >
              <Icon name="inbox" />
              <span class="row-text">{t.desktop.inbox}</span>
              {waiting + stopped > 0 && <span class="review">{t.home.waiting(waiting, stopped)}</span>}
            </a>
          </div>
          <SessionList />
        </div>
      </div>
      <div class="column footer">
        <NewSessionButton />
        <button type="button" class="icon-button" aria-label={t.desktop.title} onClick={listShortcuts}>
          <kbd>?</kbd>
        </button>
      </div>
    </nav>
  );
}
