import { EmptyState } from "../../ui/EmptyState";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { useShowMore } from "../../ui/useShowMore";
import { readableSize } from "../attachments/FileTile";
import { words } from "./i18n";
import type { Content } from "./readFile";

const ENTRIES_AT_A_TIME = 200;

export function FolderView({ folder, onOpen }: { folder: Content<"folder">; onOpen(name: string): void }) {
  const { shown, more } = useShowMore(folder.entries, ENTRIES_AT_A_TIME, t.changes.moreFiles);
  if (!shown.length) return <EmptyState icon="folder" title={words.emptyFolder} detail="" />;
  return (
    <>
      {folder.truncated && <p class="detail">{words.truncated(folder.entries.length)}</p>}
      <div class="rows">
        {shown.map(({ name, folder, size }) => (
          <button key={name} type="button" class="row compact" onClick={() => onOpen(name)}>
            <Icon name={folder ? "folder" : "read"} />
            <span class="row-text">
              <span>
                <ExactText text={name} />
              </span>
            </span>
            {folder && <Icon name="forward" />}
            {size !== null && <span class="detail file-size">{readableSize(size)}</span>}
          </button>
        ))}
      </div>
      {more}
    </>
  );
}
