import { isApiError } from "../../api/http";
import type { Session } from "../../api/types";
import { useFilesRevision } from "../../data/session/useFilesRevision";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Phrase } from "../../ui/text/Phrase";
import { useResource } from "../../ui/useResource";
import { branchChanges, branchDiff } from "./branchChanges";
import { FileList } from "./FileList";
import { words } from "./i18n";
import "./changes.css";

/** Shows a session's branch, with its uncommitted work, against its base. */
export function BranchView({ session }: { session: Session }) {
  const revision = useFilesRevision(session.id);
  const { data, error, reload } = useResource(
    () => branchChanges(session.id).catch(noneWithoutBase),
    [session.id, revision],
  );
  if (error || data === undefined) return <LoadingOrError error={error} onRetry={reload} />;
  if (!data) return <EmptyState icon="fork" {...words.branch.noBase} />;

  const { branch, base, ahead, behind } = data;
  const values = { branch: branch ?? "HEAD", base };
  // A branch is no record of who changed what, so none of its files is marked as unreported.
  const files = data.files.map((file) => ({ ...file, reported: true }));
  return (
    <>
      <div class="changes-total">
        {values.branch === base ? (
          <p>
            <Phrase text={words.branch.uncommitted} values={values} />
          </p>
        ) : (
          <>
            <p>
              <Phrase text={words.branch.against} values={values} />
            </p>
            <p class="detail">{words.branch.ahead(ahead)}</p>
            <p class={behind ? "detail base-moved" : "detail"}>{words.branch.behind(behind)}</p>
          </>
        )}
      </div>
      {files.length ? (
        <FileList
          session={session}
          changes={{ ...data, files }}
          readDiff={(file) => branchDiff(session.id, data.mergeBase, file)}
          revision={data}
        />
      ) : (
        <EmptyState icon="changes" title={t.changes.none} detail={words.branch.none} />
      )}
    </>
  );
}

function noneWithoutBase(error: unknown) {
  if (isApiError(error, "no_base")) return null;
  throw error;
}
