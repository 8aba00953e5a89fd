import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../data/client";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { useResource } from "../../ui/useResource";
import { FilePath } from "../changes/FilePath";
import { words } from "./i18n";

type Props = { id: string; first?: string; onOpen(path: string): void; children?: ComponentChildren };

/** Finds a file anywhere in the session's folder. While nothing is typed, it shows `children`. */
export function FileSearch({ id, first = "", onOpen, children }: Props) {
  const [typed, setTyped] = useState(first);
  const { data, error, reload } = useResource(
    async () => (typed ? (await api.findFiles(id, typed)).files : undefined),
    [typed],
  );
  return (
    <>
      <input
        type="search"
        aria-label={words.find}
        placeholder={words.find}
        defaultValue={first}
        onInput={(event) => setTyped(event.currentTarget.value.trim())}
        autocapitalize="off"
        autocorrect="off"
        spellcheck={false}
      />
      {!typed ? (
        children
      ) : !data || error ? (
        <LoadingOrError error={error} onRetry={reload} />
      ) : !data.length ? (
        <p class="muted centered">{t.changes.noMatch}</p>
      ) : (
        <div class="rows">
          {data.map((path) => (
            <button key={path} type="button" class="row compact" onClick={() => onOpen(path)}>
              <Icon name="read" />
              <FilePath path={path} />
            </button>
          ))}
        </div>
      )}
    </>
  );
}
