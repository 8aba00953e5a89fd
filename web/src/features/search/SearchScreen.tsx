import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { computers } from "../../data/computer/computers";
import { href } from "../../data/route";
import { EmptyState } from "../../ui/EmptyState";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { Header } from "../header/Header";
import { Archive } from "./Archive";
import { Results } from "./Results";
import "./search.css";

export function SearchScreen() {
  const field = useRef<HTMLInputElement>(null);
  // The query is saved in the history entry, so that going back from a result restores the search.
  const [restored] = useState<string>(history.state?.query ?? "");
  const [query, setQuery] = useState(restored);
  useLayoutEffect(() => {
    if (!restored) field.current?.focus();
  }, []);

  return (
    <>
      <Header back={href.home}>
        <Form class="search-field" onSubmit={() => field.current?.blur()}>
          <input
            ref={field}
            type="search"
            aria-label={t.search.title}
            placeholder={t.search.placeholder}
            defaultValue={restored}
            onInput={(event) => setQuery(event.currentTarget.value.trim().normalize())}
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
          />
        </Form>
      </Header>
      <main class="scroller" onClickCapture={() => history.replaceState({ query }, "")}>
        <div class="column page">
          {query ? (
            <Results query={query} />
          ) : (
            <>
              <EmptyState icon="search" title={t.search.start} detail={t.search.startDetail} />
              {computers.value.map((computer) => (
                <Archive key={computer.device} computer={computer} />
              ))}
            </>
          )}
        </div>
      </main>
    </>
  );
}
