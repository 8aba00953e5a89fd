import { useRef, useState } from "preact/hooks";
import { isApiError } from "../../api/http";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { LinkButton, TextButton } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { BranchView } from "../changes/BranchView";
import { WithFileViewer } from "../files/WithFileViewer";
import { Header } from "../header/Header";
import { AttemptCard } from "./AttemptCard";
import { compareApi } from "./api";
import { type NamedAttempt, withNames } from "./attemptName";
import { DiscardSheet } from "./DiscardSheet";
import { words } from "./i18n";
import "./compare.css";

/** A comparison that has ended has no attempts. */
async function read(id: string) {
  try {
    return { attempts: (await compareApi().get(id)).attempts, readAt: Date.now() };
  } catch (error) {
    if (isApiError(error, "not_found")) return { attempts: [], readAt: Date.now() };
    throw error;
  }
}

export function ComparisonScreen({ id }: { id: string }) {
  // Until the first answer it isn't known which sessions matter, so every event counts.
  const members = useRef<(string | null)[] | undefined>(undefined);
  const revision = useRevision(
    (event) => event.type === "session_deleted" || (members.current?.includes(event.session) ?? true),
  );
  const { data, error, reload } = useResource(() => read(id), [revision]);
  members.current = data?.attempts.map(({ session }) => session.id);
  const attempts = withNames(data?.attempts ?? []);
  // The sheet keeps the attempts that it was opened with, since they vanish one by one while it discards them.
  const [ending, setEnding] = useState<{ attempts: NamedAttempt[]; kept?: NamedAttempt }>();
  const { busy, run } = useAction();

  async function keepAll() {
    await compareApi().end(id, false);
    location.replace(href.home);
  }

  return (
    <>
      <Header back={href.home}>
        <div class="bar-title">
          <h1>{words.title}</h1>
          <p class="detail one-line">{attempts[0]?.session.title}</p>
        </div>
      </Header>
      <ScrollingPage class="comparison">
        {(!data || error) && <LoadingOrError error={error} onRetry={reload} />}
        {data && !attempts.length && (
          <>
            <EmptyState icon="done" title={words.ended} detail={words.endedDetail} />
            <LinkButton label={words.toSessions} href={href.home} />
          </>
        )}
        {data && attempts.length > 0 && (
          <>
            <div class="attempts">
              {attempts.map((attempt) => (
                <AttemptCard
                  key={attempt.session.id}
                  attempt={attempt}
                  readAt={data.readAt}
                  onKeep={() => setEnding({ attempts, kept: attempt })}
                />
              ))}
            </div>
            <Diffs attempts={attempts} />
            <div class="removals">
              <TextButton label={words.keepAll} disabled={busy} onClick={() => run(keepAll)} />
              <TextButton look="danger" label={words.discardAll} onClick={() => setEnding({ attempts })} />
            </div>
          </>
        )}
      </ScrollingPage>
      {ending && <DiscardSheet comparison={id} {...ending} onClose={() => setEnding(undefined)} />}
    </>
  );
}

function Diffs({ attempts }: { attempts: NamedAttempt[] }) {
  const [chosen, setChosen] = useState<string>();
  const offered = attempts.filter(({ session }) => session.worktree);
  const shown = offered.find(({ session }) => session.id === chosen) ?? offered[0];
  if (!shown) return null;
  return (
    <section class="stack" aria-label={t.changes.title}>
      <fieldset class="segments attempt-picker" aria-label={words.whose}>
        {offered.map(({ session, name }) => (
          <button
            key={session.id}
            type="button"
            aria-pressed={session.id === shown.session.id}
            onClick={() => setChosen(session.id)}
          >
            {name}
          </button>
        ))}
      </fieldset>
      <WithFileViewer key={shown.session.id} id={shown.session.id}>
        <BranchView session={shown.session} />
      </WithFileViewer>
    </section>
  );
}
