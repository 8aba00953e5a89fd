import { useEffect, useState } from "preact/hooks";
import type { Folders } from "../../api/types";
import { api } from "../../data/client";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { RadioRow } from "../../ui/RadioRow";
import { baseName, childPath } from "../../ui/text/path";
import { useAction } from "../../ui/useAction";
import { recentOf } from "./recentFolders";

type Props = { folder: string; onChoose(folder: string): void };

export function FolderPicker({ folder, onChoose }: Props) {
  const [listing, setListing] = useState<Folders>();
  const [browsing, setBrowsing] = useState(false);
  const { run } = useAction();

  const browse = (path?: string) =>
    run(async () => {
      const found = await api.folders(path);
      setListing(found);
      setBrowsing(true);
      onChoose(found.path);
    });

  useEffect(() => {
    run(async () => {
      const home = await api.folders();
      const first = folder || recentOf(home)[0] || home.path;
      setListing(home);
      setBrowsing(!recentOf(home).includes(first));
      onChoose(first);
    });
  }, []);

  const recent = listing ? recentOf(listing) : [];
  const parent = listing?.parent;
  return (
    <fieldset>
      <legend class="group-title">{t.folder}</legend>
      <div class="stack">
        <div class="rows">
          {recent.map((path) => (
            <RadioRow
              key={path}
              group="folder"
              title={baseName(path)}
              detail={path}
              checked={!browsing && path === folder}
              onChoose={() => {
                setBrowsing(false);
                onChoose(path);
              }}
            />
          ))}
          {(recent.length > 0 || !listing) && (
            <RadioRow
              group="folder"
              title={t.newSession.another}
              checked={browsing}
              onChoose={() => browse()}
            />
          )}
        </div>
        {browsing && listing && (
          <>
            <form
              onSubmit={(event) => {
                event.preventDefault();
                browse(folder.trim());
              }}
            >
              <input
                class="path-input"
                aria-label={t.newSession.path}
                value={folder}
                onInput={(event) => onChoose(event.currentTarget.value)}
                autocapitalize="off"
                autocorrect="off"
                spellcheck={false}
                enterkeyhint="go"
              />
            </form>
            <div class="rows">
              {parent && (
                <button type="button" class="row compact muted" onClick={() => browse(parent)}>
                  <Icon name="up" />
                  {t.newSession.parent}
                </button>
              )}
              {listing.folders.map((name) => (
                <button
                  key={name}
                  type="button"
                  class="row compact"
                  onClick={() => browse(childPath(listing.path, name))}
                >
                  <Icon name="folder" />
                  <span class="row-text">{name}</span>
                  <Icon name="forward" />
                </button>
              ))}
            </div>
          </>
        )}
      </div>
    </fieldset>
  );
}
