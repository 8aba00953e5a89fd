import { t } from "../i18n";

export function CodeField({ value, onInput }: { value: string; onInput(code: string): void }) {
  return (
    <label class="field">
      {t.pair.code}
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
