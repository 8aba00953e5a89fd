import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import type { Draft } from "./draft";
import { words } from "./i18n";
import "./projects.css";

const EXAMPLES = { copy: ".env", setup: "npm ci", check: "npm test" };
/** About how many characters fit on one line of a narrow phone. */
const LINE_CHARS = 26;

/** A field is as tall as its text, because the user must see all of what will run. */
const rowsFor = (text: string) =>
  text.split("\n").reduce((rows, line) => rows + (Math.ceil(line.length / LINE_CHARS) || 1), 0);

/** The fields are in the order in which they take effect. Give this a new `key` to replace their texts. */
export function ProjectFields({ draft, onChange }: { draft: Draft; onChange(draft: Draft): void }) {
  return (
    <>
      {(["copy", "setup", "check"] as const).map((key) => (
        <div key={key} class="project-field">
          <TextField
            code
            label={words[key].label}
            initial={draft[key]}
            placeholder={words.example(EXAMPLES[key])}
            rows={rowsFor(draft[key])}
            onText={(text) => onChange({ ...draft, [key]: text })}
          />
          <p class="detail">{words[key].detail}</p>
        </div>
      ))}
      {draft.check.trim() && (
        <Switch
          class="switch-row"
          title={words.afterTurns.label}
          detail={words.afterTurns.detail}
          checked={draft.checkAfterTurns}
          onChange={(checkAfterTurns) => onChange({ ...draft, checkAfterTurns })}
        />
      )}
    </>
  );
}
