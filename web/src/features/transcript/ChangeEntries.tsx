import type { ComponentChildren } from "preact";
import type { ChangeCounts } from "../../api/types";
import { host } from "../../data/host";
import { href } from "../../data/route";
import type { Item } from "../../data/session/fold";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { actorName } from "../../ui/text/actorName";
import { ExactText } from "../../ui/text/ExactText";
import { FileLink } from "../../ui/text/FileLink";
import { useSheet } from "../../ui/useSheet";
import { LineCounts } from "../changes/LineCounts";

const NAMED_PATHS = 3;

const UndoSheet = lazySheet(async () => (await import("../changes/UndoSheet")).UndoSheet);

type Props = { session: string; turn: string; counts?: ChangeCounts | null };

export function ChangesLink({ session, turn, counts }: Props) {
  if (!counts?.files) return null;
  return (
    <ToChanges class="changes-link" session={session} turn={turn}>
      <Icon name="changes" />
      {t.changes.files(counts.files)} <LineCounts {...counts} />
      <Icon name="forward" />
    </ToChanges>
  );
}

function ToChanges({ session, turn, ...look }: Props & { class: string; children: ComponentChildren }) {
  const { panel } = host();
  if (panel) return <button type="button" onClick={() => panel.showChanges(turn)} {...look} />;
  return <a href={href.changes(session, turn)} {...look} />;
}

export function UndoneEntry({ session, undo }: { session: string; undo: Extract<Item, { kind: "undone" }> }) {
  const { id, paths, by, changes, redo } = undo;
  const reverse = redo ? t.undo.again : t.undo.revert;
  const revert = useSheet((close) => (
    <UndoSheet session={session} turn={id} title={reverse} onClose={close} />
  ));
  const files = changes?.files ?? paths.length;
  return (
    <section class="undone" aria-label={redo ? t.undo.redoEntry : t.undo.entry}>
      <p class="undone-head">
        <Icon name={redo ? "retry" : "undo"} />
        <strong>{t.undo[redo ? "redone" : "done"](files, actorName(by))}</strong>
      </p>
      <ul class="path muted">
        {paths.slice(0, NAMED_PATHS).map((path) => (
          <li key={path}>
            <FileLink path={path}>
              <ExactText text={path} />
            </FileLink>
          </li>
        ))}
      </ul>
      {paths.length > NAMED_PATHS && <p class="detail">{t.undo.andMore(paths.length - NAMED_PATHS)}</p>}
      <div class="row-line">
        <ToChanges class="text-button" session={session} turn={id}>
          {t.undo.see}
        </ToChanges>
        <button type="button" class="text-button" onClick={revert}>
          {reverse}
        </button>
      </div>
    </section>
  );
}
