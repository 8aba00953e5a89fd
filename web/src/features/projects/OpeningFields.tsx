import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { type Draft, OPENINGS } from "./draft";
import { words } from "./i18n";
import { DraftField } from "./ProjectFields";

/** What the project opens to a long leash. Most projects open nothing, so empty fields wait behind a button. */
export function OpeningFields({ draft, onChange }: { draft: Draft; onChange(draft: Draft): void }) {
  const [isShown, setShown] = useState(OPENINGS.some((key) => draft[key]));
  if (!isShown)
    return <Button look="small" icon="shield" label={words.openings.show} onClick={() => setShown(true)} />;
  return (
    <fieldset class="stack">
      <legend class="group-title">{words.openings.title}</legend>
      {OPENINGS.map((key) => (
        <DraftField key={key} name={key} draft={draft} onChange={onChange} />
      ))}
    </fieldset>
  );
}
