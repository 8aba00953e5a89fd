import { useEffect, useMemo } from "preact/hooks";
import { computers } from "../../data/computer/computers";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { formatAge, t } from "../../ui/i18n";
import { Highlighted } from "./Highlighted";
import { type Hit, Search } from "./Search";

const TYPING_PAUSE_MS = 200;

export function Results({ query }: { query: string }) {
  const all = computers.value;
  const searches = useMemo(() => all.map((computer) => new Search(computer, query)), [all, query]);
  useEffect(() => {
    const timer = setTimeout(() => loadMore(searches), TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      for (const search of searches) search.stop();
    };
  }, [searches]);

  const inState = (state: Search["state"]["value"]) =>
    searches.filter((search) => search.state.value === state);
  const hits = searches.flatMap(({ hits }) => hits.value).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  const [failed, paused] = [inState("failed"), inState("paused")];
  return (
    <section class="stack" aria-label={t.search.results}>
      {failed.map(({ computer, error }) => (
        <Callout tone="danger" title={t.search.partial(computer.name.value)} alert>
          {error}
        </Callout>
      ))}
      {failed.length > 0 && <Button label={t.retry} onClick={() => loadMore(failed)} />}
      <div class="rows">
        {hits.map((hit) => (
          <Row key={`${hit.session}/${hit.seq}`} hit={hit} query={query} />
        ))}
      </div>
      <div role="status">
        {inState("searching").length > 0 && <p class="working">{t.search.searching}</p>}
        {!hits.length && inState("ended").length === searches.length && (
          <EmptyState icon="search" title={t.search.none} detail={t.search.noneDetail} />
        )}
      </div>
      {paused.length > 0 && <Button label={t.search.more} onClick={() => loadMore(paused)} />}
    </section>
  );
}

function loadMore(searches: Search[]) {
  for (const search of searches) search.loadMore();
}

function Row({ hit, query }: { hit: Hit; query: string }) {
  const { computer, session, seq, title, snippet, agent, archived, at } = hit;
  const origin = [computer.agentName(agent), computer.label.value, archived && t.search.archived];
  return (
    <a class="row" href={computer.href.entry(session, seq)}>
      <span class="row-text">
        <span class="row-line">
          <strong>
            <Highlighted text={title ?? t.session.untitled} query={query} />
          </strong>
          <time class="detail">{formatAge(at, Date.now())}</time>
        </span>
        {snippet !== title && (
          <span class="snippet">
            <Highlighted text={snippet} query={query} />
          </span>
        )}
        <span class="detail one-line">{origin.filter(Boolean).join(" · ")}</span>
      </span>
    </a>
  );
}
