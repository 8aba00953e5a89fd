import { t } from "../../ui/i18n";

type Props = { label?: string; value: string; onInput(code: string): void };

export function CodeField({ label = t.pair.code, value, onInput }: Props) {
  return (
    <label class="field">
      {label}
      <input
        class="short-code"
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        placeholder="XXXX-XXXX"
        autocomplete="one-time-code"
        autocapitalize="characters"
        autocorrect="off"
        spellcheck={false}
        required
      />
    </label>
  );
}
