import { useLayoutEffect, useRef, useState } from "preact/hooks";

type Props = {
  label: string;
  initial?: string;
  placeholder?: string;
  /** Makes it a field of several lines. */
  rows?: number;
  /** For what a computer reads: fixed width, and no corrections. */
  code?: boolean;
  focused?: boolean;
  onText(text: string): void;
};

/** Without `autocomplete`, a browser keeps what was typed, and that may be a key. */
const VERBATIM = {
  autocomplete: "off",
  autocapitalize: "off",
  autocorrect: "off",
  spellcheck: false,
} as const;

/** The field owns its text, so that no redraw can disturb a composition. */
export function TextField({ label, initial, placeholder, rows, code, focused, onText }: Props) {
  const box = useRef<HTMLLabelElement>(null);
  const [defaultValue] = useState(initial);
  useLayoutEffect(() => {
    // A sheet that opens with this field moves the focus after it has appeared.
    if (focused) queueMicrotask(() => box.current?.control?.focus());
  }, []);
  const shared = {
    defaultValue,
    placeholder,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onText(currentTarget.value),
    ...(code && VERBATIM),
  };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: it holds one of the two
    <label ref={box} class={code ? "field verbatim" : "field"}>
      {label}
      {rows ? <textarea class="note-field" rows={rows} {...shared} /> : <input {...shared} />}
    </label>
  );
}
