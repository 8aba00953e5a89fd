import { useState } from "preact/hooks";
import type { SessionList } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { formatAge, t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { baseName } from "../../ui/text/path";
import { useResource } from "../../ui/useResource";

const PAGE = 30;

/** Lists one computer's archived sessions. It renders nothing if there are none. */
export function Archive({ computer }: { computer: Computer }) {
  const [pages, setPages] = useState(1);
  const { data, error, reload } = useResource(() => readArchive(computer, pages), [pages]);
  if (!error && !data?.sessions.length) return null;

  const title = [t.search.archived, computer.label.value].filter(Boolean).join(" · ");
  return (
    <section aria-label={title}>
      <h2 class="group-title">{title}</h2>
      <div class="rows">
        {data?.sessions.map(({ id, title, agent, cwd, worktree, activeAt }) => (
          <a key={id} class="row" href={computer.href.session(id)}>
            <span class="row-text">
              <span class="row-line">
                <strong>{title ?? t.session.untitled}</strong>
                <time class="detail">{formatAge(activeAt, Date.now())}</time>
              </span>
              <span class="detail one-line">
                {computer.agentName(agent)} · {baseName(worktree?.project ?? cwd)}
              </span>
            </span>
          </a>
        ))}
      </div>
      {error && <LoadingOrError error={error} onRetry={reload} />}
      {!error && data?.next != null && (
        <button type="button" class="show-more" onClick={() => setPages(pages + 1)}>
          {t.home.more}
        </button>
      )}
    </section>
  );
}

async function readArchive({ api }: Computer, pages: number) {
  let list: SessionList = { sessions: [], next: null };
  for (let count = 0; count < pages; count++) {
    const { sessions, next } = await api.sessions({
      archived: "only",
      limit: PAGE,
      before: list.next ?? undefined,
    });
    list = { sessions: [...list.sessions, ...sessions], next };
    if (next === null) break;
  }
  return list;
}
