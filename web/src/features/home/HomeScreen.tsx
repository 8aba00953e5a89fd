import { useEffect } from "preact/hooks";
import { ComputerContext, computers, inbox, stoppedSessions } from "../../data/computer/computers";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { lazyPart } from "../../ui/lazy";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useNow } from "../../ui/useNow";
import { ConfigError } from "../header/ConfigError";
import { Header } from "../header/Header";
import { Leftovers } from "../leftovers/Leftovers";
import { Revocations } from "../revoked/Revocations";
import { SetupCard } from "../setup/SetupCard";
import { ApprovalCard } from "./ApprovalCard";
import { HomeBar, NewSessionButton } from "./HomeParts";
import { SessionList } from "./SessionList";

const StoppedCard = lazyPart(async () => (await import("./StoppedCard")).StoppedCard);
const Welcome = lazyPart(async () => (await import("./Welcome")).Welcome);

/** With `besideSidebar`, this shows only the inbox, because the sidebar has the sessions and the buttons. */
export function HomeScreen({ besideSidebar }: { besideSidebar: boolean }) {
  useEffect(() => {
    // Editing the config sends no event, so refresh on opening. The connection reports any failure.
    for (const { overview } of computers.peek()) overview.refresh().catch(() => {});
  }, []);
  // Unsent writing comes first, so that it is noticed, unless an agent is waiting.
  const isAnyWaiting = inbox.value.length + stoppedSessions.value.length > 0;

  return (
    <>
      <Header>
        {besideSidebar ? <strong class="bar-title inbox-title">{t.desktop.inbox}</strong> : <HomeBar />}
      </Header>
      <ScrollingPage>
        {computers.value.map((computer) => (
          <ComputerContext.Provider key={computer.device} value={computer}>
            <ConfigError />
          </ComputerContext.Provider>
        ))}
        <Revocations />
        {!isAnyWaiting && <Leftovers />}
        <Inbox besideSidebar={besideSidebar} />
        {isAnyWaiting && <Leftovers />}
        <SetupCard />
        {!besideSidebar && <SessionList />}
      </ScrollingPage>
      {!besideSidebar && (
        <footer class="column footer">
          <NewSessionButton />
        </footer>
      )}
    </>
  );
}

function Inbox({ besideSidebar }: { besideSidebar: boolean }) {
  const now = useNow(30_000);
  const all = computers.value;
  const waiting = inbox.value;
  const stopped = stoppedSessions.value;
  const needsUser = waiting.length + stopped.length > 0;
  const hasSessions = all.some(({ overview }) => overview.sessions.value?.length);
  const offline = all.filter(({ connection }) => connection.disconnected.value);

  if (all.every(({ overview }) => !overview.sessions.value)) {
    if (offline.length === all.length)
      return (
        <EmptyState icon="computer" title={t.computers.nothingKept} detail={t.computers.nothingKeptDetail} />
      );
    return <div class="skeleton" role="status" aria-label={t.loading} />;
  }
  if (all.length === 1 && !hasSessions && !waiting.length) return <Welcome />;

  return (
    <section class="stack">
      <h1>{needsUser ? t.home.waiting(waiting.length, stopped.length) : t.home.nothingWaiting}</h1>
      {offline.length < all.length &&
        offline.map(({ device, name }) => (
          <Callout key={device} tone="quiet" title={t.computers.isOffline(name.value)}>
            {t.computers.asLastSeen}
          </Callout>
        ))}
      {waiting.map(({ computer, approval }) => (
        <ComputerContext.Provider key={approval.id} value={computer}>
          <ApprovalCard approval={approval} now={now} />
        </ComputerContext.Provider>
      ))}
      {stopped.map((entry, index) => (
        <StoppedCard
          key={`${entry.computer.device}/${entry.session.id}`}
          {...entry}
          place={`${waiting.length}/${index}`}
          now={now}
        />
      ))}
      {!needsUser && (besideSidebar || !hasSessions) && (
        <EmptyState icon="done" title={t.computers.inboxEmpty} detail={t.computers.inboxEmptyDetail} />
      )}
    </section>
  );
}
