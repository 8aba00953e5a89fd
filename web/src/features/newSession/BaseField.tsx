import { useId, useState } from "preact/hooks";
import type { Branches } from "../../api/types";
import { TextField } from "../../ui/TextField";
import { words } from "./i18n";

/** No branch can have a space in its name. */
const OTHER = " ";

/** An empty `base` stands for what the project has checked out. */
type Props = { branches: Branches; base: string; onChange(base: string): void };

export function BaseField({ branches: { current, local, remote }, base, onChange }: Props) {
  const id = useId();
  const [isOther, setOther] = useState(base !== "" && ![...local, ...remote].includes(base));
  const group = (label: string, names: string[]) =>
    names.length > 0 && (
      <optgroup label={label}>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </optgroup>
    );
  return (
    <>
      <div class="field">
        <label for={id}>{words.branch.base}</label>
        <select
          id={id}
          value={isOther ? OTHER : base}
          onChange={({ currentTarget: { value } }) => {
            setOther(value === OTHER);
            onChange(value === OTHER ? "" : value);
          }}
        >
          <option value="">{current ?? words.branch.detached}</option>
          {group(
            words.branch.local,
            local.filter((name) => name !== current),
          )}
          {group(words.branch.remote, remote)}
          <option value={OTHER}>{words.branch.other}</option>
        </select>
        <p class="detail">{words.branch.baseDetail}</p>
      </div>
      {isOther && (
        <TextField
          code
          label={words.branch.otherName}
          initial={base}
          onText={(text) => onChange(text.trim())}
        />
      )}
    </>
  );
}
