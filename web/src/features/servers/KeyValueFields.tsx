import { Button } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { TextField } from "../../ui/TextField";
import { words } from "./i18n";

export type KeyValue = { id: number; name: string; value: string };

const EXAMPLES = { env: ["API_KEY", ""], headers: ["Authorization", "Bearer …"] };

const filled = (pairs: KeyValue[]) => pairs.filter(({ name, value }) => name.trim() || value.trim());

export const toRecord = (pairs: KeyValue[]) =>
  Object.fromEntries(filled(pairs).map(({ name, value }) => [name.trim(), value.trim()]));

/** Whether every filled row has a name of its own, so that `toRecord` loses none of them. */
export const hasUniqueNames = (pairs: KeyValue[]) =>
  Object.keys(toRecord(pairs)).filter(Boolean).length === filled(pairs).length;

type Props = { kind: "env" | "headers"; pairs: KeyValue[]; onChange(pairs: KeyValue[]): void };

/** Edits a server's environment variables or HTTP headers. */
export function KeyValueFields({ kind, pairs, onChange }: Props) {
  const labels = words.addServer[kind];
  const [nameExample, valueExample] = EXAMPLES[kind];
  const edit = (id: number, change: Partial<KeyValue>) =>
    onChange(pairs.map((pair) => (pair.id === id ? { ...pair, ...change } : pair)));
  const add = () => onChange([...pairs, { id: (pairs.at(-1)?.id ?? 0) + 1, name: "", value: "" }]);
  return (
    <>
      {pairs.map(({ id, name, value }) => (
        <div key={id} class="server-pair">
          <TextField
            label={labels.name}
            initial={name}
            placeholder={nameExample}
            code
            focused={!name}
            onText={(name) => edit(id, { name })}
          />
          <TextField
            label={words.addServer.value}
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
      {pairs.length > 0 && <p class="detail">{words.addServer.keys}</p>}
      <Button look="small" icon="plus" label={labels.add} onClick={add} />
    </>
  );
}
