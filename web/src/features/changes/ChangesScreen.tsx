import { useState } from "preact/hooks";
import type { TurnSummary } from "../../api/types";
import { api } from "../../data/client";
import { approvals, sessions } from "../../data/computer/current";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { commentsOf } from "../../data/session/comments";
import { Button, LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { useResource } from "../../ui/useResource";
import { Header } from "../header/Header";
import { FileList } from "./FileList";
import { UndoSheet } from "./UndoSheet";
import "./changes.css";

const TITLE_CHARS = 60;
const RELOAD_EVENTS = ["turn_started", "turn_ended", "undone", "moved"];

export function ChangesScreen({ id, turn }: { id: string; turn?: string }) {
  const revision = useRevision((event) => event.session === id && RELOAD_EVENTS.includes(event.type));
  const { data, error, reload } = useResource(async () => {
    const [session, changes] = await Promise.all([api.session(id), api.changes(id, turn)]);
    return { session, changes, turn };
  }, [turn, revision]);
  const [undoing, setUndoing] = useState<{ turn?: string; only?: string }>();

  const turns = data?.changes.turns ?? [];
  // While another turn loads, keep the picker but hide the previous turn's files, which would be misleading.
  const changes = data?.turn === turn ? data?.changes : undefined;
  const chosen = turns.find((summary) => summary.id === turn);
  const undoable = Boolean(turn && changes?.git && changes.files.length && !chosen?.running);
  const undoLabel = chosen?.kind === "undo" ? t.undo.revert : t.undo.turn;
  const comments = commentsOf(id).value.length;
  const title = (data?.session ?? sessions.value?.find((session) => session.id === id))?.title;

  return (
    <>
      <Header
        back={href.session(id)}
        waiting={approvals.value.filter(({ session }) => session === id).length}
      >
        <div class="bar-title">
          <h1>{t.changes.title}</h1>
          <p class="detail one-line">{title}</p>
        </div>
      </Header>
      <ScrollingPage class="changes">
        {turns.length > 0 && <TurnPicker session={id} turn={turn} turns={turns} />}
        {(!changes || error) && <LoadingOrError error={error} onRetry={reload} />}
        {changes && !changes.git && (
          <Callout tone="quiet" title={changes.lost ? t.changes.lost : t.changes.noGit}>
            {t.changes.noGitDetail}
          </Callout>
        )}
        {changes?.git && changes.lost > 0 && (
          <Callout tone="quiet" title={t.changes.lostTurns(changes.lost)} />
        )}
        {chosen?.running && <Callout tone="quiet" title={t.changes.running} />}
        {changes?.files.length === 0 && (
          <EmptyState
            icon="changes"
            title={changes.git ? t.changes.none : t.changes.noneReported}
            detail={changes.git && turn ? t.changes.noneInTurn : t.changes.noneInSession}
          />
        )}
        {data && changes?.files[0] && (
          <FileList
            key={turn}
            session={data.session}
            turn={turn}
            changes={changes}
            revision={revision}
            onUndo={undoable ? (only) => setUndoing({ turn, only }) : undefined}
          />
        )}
        {!turn && changes?.git && changes.files.length > 0 && (
          <p class="detail centered">{t.undo.chooseTurn}</p>
        )}
      </ScrollingPage>
      {(undoable || comments > 0) && (
        <footer class="column footer button-pair changes-footer">
          {undoable && (
            <Button look="small" icon="undo" label={undoLabel} onClick={() => setUndoing({ turn })} />
          )}
          {comments > 0 && (
            <LinkButton
              look="small primary"
              icon="comment"
              label={t.comments.followUp(comments)}
              href={href.session(id)}
            />
          )}
        </footer>
      )}
      {turn && undoing?.turn === turn && (
        <UndoSheet
          session={id}
          turn={turn}
          only={undoing.only}
          title={undoing.only ? t.undo.file : undoLabel}
          onClose={() => setUndoing(undefined)}
          onUndone={() => location.assign(href.session(id))}
        />
      )}
    </>
  );
}

function TurnPicker({ session, turn, turns }: { session: string; turn?: string; turns: TurnSummary[] }) {
  return (
    <select
      aria-label={t.changes.scope}
      value={turn ?? ""}
      onChange={(event) => location.replace(href.changes(session, event.currentTarget.value))}
    >
      <option value="">{t.changes.wholeSession}</option>
      {turns.toReversed().map((summary) => (
        <option key={summary.id} value={summary.id}>
          {describe(summary)}
        </option>
      ))}
    </select>
  );
}

function describe({ kind, title, origin, changes }: TurnSummary) {
  const name = origin ? t.changes.agentTurn : title.slice(0, TITLE_CHARS);
  return [kind === "undo" ? t.changes.undoOf(name) : name, changes && t.changes.files(changes.files)]
    .filter(Boolean)
    .join(" · ");
}
