import { useContext, useState } from "preact/hooks";
import type { TurnSummary } from "../../api/types";
import { api } from "../../data/client";
import { approvals, sessions } from "../../data/computer/current";
import { href } from "../../data/route";
import { commentsOf } from "../../data/session/comments";
import { useFilesRevision } from "../../data/session/useFilesRevision";
import { Button, LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { navigate } from "../../ui/navigation";
import { OpenFile } from "../../ui/openFile";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Segments } from "../../ui/Segments";
import { useResource } from "../../ui/useResource";
import { Header } from "../header/Header";
import { ShipButton } from "../ship/ShipButton";
import { BranchView } from "./BranchView";
import { FileList } from "./FileList";
import { words } from "./i18n";
import { UndoSheet } from "./UndoSheet";
import "./changes.css";

const TITLE_CHARS = 60;

type Props = { id: string; turn?: string; branch?: boolean };

/** Shows what one turn or the whole session changed, or with `branch`, the branch against its base. */
export function ChangesScreen({ id, turn, branch = false }: Props) {
  const revision = useFilesRevision(id);
  const openFile = useContext(OpenFile);
  const { data, error, reload } = useResource(async () => {
    const [session, changes] = await Promise.all([
      api.session(id),
      branch ? undefined : api.changes(id, turn),
    ]);
    return { session, changes, turn };
  }, [turn, branch, revision]);
  const [undoing, setUndoing] = useState<{ turn?: string; only?: string }>();

  const turns = branch ? [] : (data?.changes?.turns ?? []);
  // While another turn loads, keep the picker but hide the previous turn's files, which would be misleading.
  const changes = !branch && data?.turn === turn ? data?.changes : undefined;
  const chosen = turns.find((summary) => summary.id === turn);
  const undoable = Boolean(turn && changes?.git && changes.files.length && !chosen?.running);
  const shippable = branch || data?.changes?.git;
  const undoLabel = chosen?.redo ? t.undo.again : chosen?.kind === "undo" ? t.undo.revert : t.undo.turn;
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
        <IconButton icon="folder" label={t.changes.browse} onClick={() => openFile?.("")} />
      </Header>
      <ScrollingPage class="changes">
        {data && (branch || !data.changes || data.changes.git || data.changes.lost > 0) && (
          <Segments
            label={words.view.label}
            names={[words.view.session, words.view.branch]}
            second={branch}
            onChoose={(branch) => navigate(branch ? href.branch(id) : href.changes(id), { replace: true })}
          />
        )}
        {branch && data && <BranchView session={data.session} />}
        {turns.length > 0 && <TurnPicker session={id} turn={turn} turns={turns} />}
        {(!(branch ? data : changes) || error) && <LoadingOrError error={error} onRetry={reload} />}
        {changes && !changes.git && (
          <Callout tone="quiet" title={changes.lost ? words.lost : words.noGit}>
            {words.noGitDetail}
          </Callout>
        )}
        {changes?.git && changes.lost > 0 && <Callout tone="quiet" title={words.lostTurns(changes.lost)} />}
        {chosen?.running && <Callout tone="quiet" title={words.running} />}
        {changes?.files.length === 0 && (
          <EmptyState
            icon="changes"
            title={changes.git ? t.changes.none : words.noneReported}
            detail={changes.git && turn ? words.noneInTurn : words.noneInSession}
          />
        )}
        {data && changes?.files[0] && (
          <FileList
            key={turn}
            session={data.session}
            changes={changes}
            readDiff={({ path }) => api.diff(id, turn, path)}
            revision={revision}
            onUndo={undoable ? (only) => setUndoing({ turn, only }) : undefined}
          />
        )}
        {!turn && changes?.git && changes.files.length > 0 && (
          <p class="detail centered">{t.undo.chooseTurn}</p>
        )}
      </ScrollingPage>
      {(shippable || comments > 0) && (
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
          {shippable && <ShipButton session={id} look={comments ? "small" : undefined} />}
        </footer>
      )}
      {turn && undoing?.turn === turn && (
        <UndoSheet
          session={id}
          turn={turn}
          only={undoing.only}
          title={undoing.only ? t.undo.file : undoLabel}
          onClose={() => setUndoing(undefined)}
          onUndone={() => navigate(href.session(id))}
        />
      )}
    </>
  );
}

function TurnPicker({ session, turn, turns }: { session: string; turn?: string; turns: TurnSummary[] }) {
  return (
    <select
      aria-label={words.scope}
      value={turn ?? ""}
      onChange={(event) => navigate(href.changes(session, event.currentTarget.value), { replace: true })}
    >
      <option value="">{words.wholeSession}</option>
      {turns.toReversed().map((summary) => (
        <option key={summary.id} value={summary.id}>
          {describe(summary)}
        </option>
      ))}
    </select>
  );
}

function describe({ kind, redo, title, origin, changes }: TurnSummary) {
  const name = origin ? words.agentTurn : title.slice(0, TITLE_CHARS);
  return [
    kind === "undo" ? words[redo ? "redoOf" : "undoOf"](name) : name,
    changes && t.changes.files(changes.files),
  ]
    .filter(Boolean)
    .join(" · ");
}
