import { useContext } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { findAgent } from "../../data/computer/current";
import { actionRows } from "../../ui/actionRows";
import { download } from "../../ui/download";
import { t } from "../../ui/i18n";
import { OpenFile } from "../../ui/openFile";
import { toast } from "../../ui/Toast";
import { useFormAction } from "../../ui/useAction";
import { words as leashes } from "../leash/i18n";
import { words } from "../newSession/i18n";

type Props = {
  session: Session;
  onOpen(sheet: "rename" | "handover" | "move" | "apart" | "leash"): void;
  onDone(): void;
};

/** The rows that browse the files of a session, show its leash, and rename, archive, export, hand over or move it. */
export function ManageRows({
  session: { id, title, archived, agent, worktree, leash = "short" },
  onOpen,
  onDone,
}: Props) {
  const { busy, run, failure } = useFormAction();
  const openFile = useContext(OpenFile);

  function browse() {
    onDone();
    openFile?.("");
  }

  async function toggleArchived() {
    await api.editSession(id, { archived: !archived });
    onDone();
    if (!archived) toast(t.manage.archived);
  }

  const save = async () =>
    download(await api.exportSession(id), `${fileName(title ?? t.session.untitled)}.md`);

  const row = actionRows(busy);
  return (
    <>
      <div class="rows">
        {!findAgent(agent)?.demo && row("shield", leashes.names[leash], () => onOpen("leash"))}
        {row("read", t.changes.browse, browse)}
        {row("edit", t.manage.rename, () => onOpen("rename"))}
        {row("archive", archived ? t.manage.unarchive : t.manage.archive, () => run(toggleArchived))}
        {row("save", t.manage.export, () => run(save))}
        {!findAgent(agent)?.demo && row("switch_mode", t.handover.open, () => onOpen("handover"))}
        {!findAgent(agent)?.demo && row("folder", t.move.open, () => onOpen("move"))}
        {!findAgent(agent)?.demo && !worktree && row("fork", words.move.open, () => onOpen("apart"))}
      </div>
      {failure}
    </>
  );
}

const fileName = (title: string) =>
  title
    .match(/[\p{L}\p{N}]+/gu)
    ?.join("-")
    .slice(0, 60) ?? "session";
