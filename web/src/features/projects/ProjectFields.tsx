import { Switch } from "../../ui/Switch";
import { TextField } from "../../ui/TextField";
import { type Draft, TEXTS, type TextKey } from "./draft";
import { words } from "./i18n";
import "./projects.css";

const EXAMPLES = {
  copy: ".env",
  setup: "npm ci",
  check: "npm test",
  read: "~/datasets",
  write: "~/reports",
  ports: "5432, 6379",
};
/** About how many characters fit on one line of a narrow phone. */
const LINE_CHARS = 26;

/** A field is as tall as its text, because the user must see all of what will run. */
const rowsFor = (text: string) =>
  text.split("\n").reduce((rows, line) => rows + (Math.ceil(line.length / LINE_CHARS) || 1), 0);

type Props = { draft: Draft; onChange(draft: Draft): void };

/** The fields are in the order in which they take effect. Give this a new `key` to replace their texts. */
export function ProjectFields({ draft, onChange }: Props) {
  return (
    <>
      {TEXTS.map((key) => (
        <DraftField key={key} name={key} draft={draft} onChange={onChange} />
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

export function DraftField({ name, draft, onChange }: Props & { name: TextKey }) {
  return (
    <div class="project-field">
      <TextField
        code
        label={words[name].label}
        initial={draft[name]}
        placeholder={words.example(EXAMPLES[name])}
        rows={rowsFor(draft[name])}
        onText={(text) => onChange({ ...draft, [name]: text })}
      />
      <p class="detail">{words[name].detail}</p>
    </div>
  );
}
