import { useRef, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { api } from "../../data/client";
import { href } from "../../data/route";
import { commentsOf } from "../../data/session/comments";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { baseName, childPath, relativeTo } from "../../ui/text/path";
import { useResource } from "../../ui/useResource";
import { useTapGuard } from "../../ui/useTapGuard";
import { readableSize } from "../attachments/FileTile";
import { Breadcrumbs } from "./Breadcrumbs";
import { FileSearch } from "./FileSearch";
import { FolderView } from "./FolderView";
import { words } from "./i18n";
import { type Consent, readFile, readLink, type Target, type ViewedFile } from "./readFile";
import { TextView } from "./TextView";
import "../changes/changes.css";
import "./files.css";

/** The refusals that the viewer words itself, and the consent that overcomes each, if any does. */
const REFUSALS = {
  secret_file: "secret",
  outside_project: "outside",
  forbidden: undefined,
  not_found: undefined,
} as const;

type Refusal = keyof typeof REFUSALS;
type Shown = { id: string; cwd: string; target: Target; onOpen(path: string): void };

/** The read-only file viewer. It starts at `link`, and goes on to whatever the user opens from there. */
export function FileSheet({ id, link, onClose }: { id: string; link: string; onClose(): void }) {
  const [target, setTarget] = useState(() => readLink(link));
  const { data, error, reload } = useResource(async () => {
    const [{ cwd }, found] = await Promise.all([api.session(id), readFile(id, target).catch(asRefusal)]);
    return { cwd, found, target };
  }, [target]);
  // A yes to leaving the project holds while the viewer is open, but each secret file needs its own.
  const [outside, setOutside] = useState<"outside">();
  const onOpen = (path: string) => setTarget({ path, confirm: outside });

  function agree(confirm: Consent) {
    if (confirm === "outside") setOutside(confirm);
    setTarget({ ...target, confirm });
  }

  function followUp() {
    onClose();
    navigate(href.session(id));
  }

  const found = data?.target === target ? data.found : undefined;
  const path = typeof found === "object" ? found.path : target.path;
  const comments = commentsOf(id).value.length;
  return (
    <Sheet
      title={path === data?.cwd || !path ? words.title : baseName(path)}
      unsaved={false}
      onClose={onClose}
    >
      <div key={path} class="file-viewer stack">
        {data && <Breadcrumbs cwd={data.cwd} path={path} onOpen={onOpen} />}
        {!data || !found ? (
          <LoadingOrError error={error} onRetry={reload} />
        ) : typeof found === "string" ? (
          <Refused id={id} target={target} refusal={found} onOpen={onOpen} onAgree={agree} />
        ) : (
          <Contents id={id} cwd={data.cwd} target={target} file={found} onOpen={onOpen} />
        )}
      </div>
      {comments > 0 && (
        <div class="sheet-foot stack">
          <Button look="primary" icon="comment" label={t.comments.followUp(comments)} onClick={followUp} />
        </div>
      )}
    </Sheet>
  );
}

function asRefusal(error: unknown) {
  if (error instanceof ApiError && Object.hasOwn(REFUSALS, error.code)) return error.code as Refusal;
  throw error;
}

type RefusedProps = Omit<Shown, "cwd"> & { refusal: Refusal; onAgree(consent: Consent): void };

function Refused({ id, target, refusal, onOpen, onAgree }: RefusedProps) {
  const consent = REFUSALS[refusal];
  const isMissing = refusal === "not_found";
  // The button appears where the file's row or an earlier question was, so a double tap must not count as a yes.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, refusal);
  return (
    <>
      <EmptyState icon={isMissing ? "search" : "shield"} {...words.refused[refusal]} />
      {consent && (
        <div ref={buttons} class="stack">
          <Button label={words.showAnyway} {...guarded(() => onAgree(consent))} />
        </div>
      )}
      {isMissing && <FileSearch id={id} first={baseName(target.path)} onOpen={onOpen} />}
    </>
  );
}

function Contents({ id, cwd, target, file: { path, content }, onOpen }: Shown & { file: ViewedFile }) {
  const [isBroken, setBroken] = useState(false);
  switch (content.kind) {
    case "folder":
      return (
        <FileSearch id={id} onOpen={onOpen}>
          <FolderView folder={content} onOpen={(name) => onOpen(childPath(path, name))} />
        </FileSearch>
      );
    case "text":
      if (!content.text) return <EmptyState icon="read" title={words.emptyFile} detail="" />;
      return <TextView id={id} target={{ ...target, path }} name={relativeTo(cwd, path)} first={content} />;
    case "picture":
      if (!content.url || isBroken) {
        const title = isBroken ? words.brokenPicture : words.largePicture;
        return <EmptyState icon="read" title={title} detail={readableSize(content.size)} />;
      }
      return (
        <figure class="viewed-picture">
          <img src={content.url} alt={baseName(path)} onError={() => setBroken(true)} />
          <figcaption class="detail">{readableSize(content.size)}</figcaption>
        </figure>
      );
    case "binary":
      return <EmptyState icon="other" title={words.binary} detail={readableSize(content.size)} />;
    case "special":
      return <EmptyState icon="other" {...words.special} />;
  }
}
