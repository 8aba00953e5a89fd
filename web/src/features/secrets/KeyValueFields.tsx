import { Button } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { TextField } from "../../ui/TextField";
import { words } from "./i18n";
import "./secrets.css";

export type KeyValue = { id: number; name: string; value: string };

const EXAMPLES = { env: ["API_KEY", ""], headers: ["Authorization", "Bearer …"] };

const filled = (pairs: KeyValue[]) => pairs.filter(({ name, value }) => name.trim() || value.trim());

export const toPairs = (values: Record<string, string>): KeyValue[] =>
  Object.entries(values).map(([name, value], id) => ({ id, name, value }));

export const toRecord = (pairs: KeyValue[]) =>
  Object.fromEntries(filled(pairs).map(({ name, value }) => [name.trim(), value]));

/** Whether every filled row has a name of its own, so that `toRecord` loses none of them. */
export const hasUniqueNames = (pairs: KeyValue[]) =>
  Object.keys(toRecord(pairs)).filter(Boolean).length === filled(pairs).length;

type Props = { kind: "env" | "headers"; pairs: KeyValue[]; onChange(pairs: KeyValue[]): void };

/** Edits environment variables or HTTP headers, whose values may be keys. */
export function KeyValueFields({ kind, pairs, onChange }: Props) {
  const labels = words.fields[kind];
  const [nameExample, valueExample] = EXAMPLES[kind];
  const edit = (id: number, change: Partial<KeyValue>) =>
    onChange(pairs.map((pair) => (pair.id === id ? { ...pair, ...change } : pair)));
  const add = () => onChange([...pairs, { id: (pairs.at(-1)?.id ?? 0) + 1, name: "", value: "" }]);
  return (
    <>
      {pairs.map(({ id, name, value }) => (
        <div key={id} class="field-pair">
          <TextField
            label={labels.name}
            initial={name}
            placeholder={nameExample}
            code
            focused={!name}
            onText={(name) => edit(id, { name })}
          />
          <TextField
            label={words.fields.value}
            initial={value}
            placeholder={valueExample}
            code
            onText={(value) => edit(id, { value })}
          />
          <IconButton
            icon="close"
            label={labels.remove}
            onClick={() => onChange(pairs.filter((pair) => pair.id !== id))}
          />
        </div>
      ))}
      {pairs.length > 0 && (
        <p class="detail">
          {words.fields.keys}{" "}
          {pairs.some(({ value }) => value.includes("<secret ")) && words.fields.references}
        </p>
      )}
      {!hasUniqueNames(pairs) && <p class="detail failure">{words.fields.nameEach}</p>}
      <Button look="small" icon="plus" label={labels.add} onClick={add} />
    </>
  );
}
