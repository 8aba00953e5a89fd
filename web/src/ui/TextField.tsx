import { useLayoutEffect, useRef, useState } from "preact/hooks";

type Props = {
  label: string;
  initial?: string;
  placeholder?: string;
  /** If set, the field is a text area with this many rows. */
  rows?: number;
  /** Set this for commands, paths and keys. It uses a monospace font, and turns off autocorrection. */
  code?: boolean;
  focused?: boolean;
  onText(text: string): void;
};

/** `autocomplete` is off because the browser would otherwise remember the text, which may be an API key. */
const VERBATIM = {
  autocomplete: "off",
  autocapitalize: "off",
  autocorrect: "off",
  spellcheck: false,
} as const;

/** A labelled text field. It is uncontrolled, so that a render can't interrupt IME composition. */
export function TextField({ label, initial, placeholder, rows, code, focused, onText }: Props) {
  const box = useRef<HTMLLabelElement>(null);
  const [defaultValue] = useState(initial);
  useLayoutEffect(() => {
    // Focus is deferred, because a sheet that contains this field moves the focus itself when it opens.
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
