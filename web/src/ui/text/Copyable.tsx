import { useRef, useState } from "preact/hooks";
import { Icon } from "../Icon";
import { t } from "../i18n";
import { ExactText } from "./ExactText";

const CONFIRMED_MS = 2_000;

/** Copies the text that `element` shows. Returns whether that worked. */
export async function copyText(text: string, element: Element | null) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain HTTP has no clipboard API. If `execCommand` fails too, the text stays selected to copy by hand.
    if (element) getSelection()?.selectAllChildren(element);
    return document.execCommand("copy");
  }
}

/** Shows code that is copied on a tap. It may be pasted into a shell, so invisible characters are spelled out. */
export function Copyable({ text, block }: { text: string; block?: boolean }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy() {
    if (!(await copyText(text, code.current))) return;
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMED_MS);
  }

  return (
    <button
      type="button"
      class={block ? "copyable block" : "copyable"}
      aria-label={copied ? t.copied : t.copy(text)}
      onClick={copy}
    >
      <code ref={code}>
        <ExactText text={text} />
      </code>
      <Icon name={copied ? "check" : "copy"} />
    </button>
  );
}
