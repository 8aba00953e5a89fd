import { useRef, useState } from "preact/hooks";
import { Icon } from "../Icon";
import { t } from "../i18n";
import { ExactText } from "./ExactText";

const CONFIRMED_MS = 2_000;

/** Shows code that is copied on a tap. It may be pasted into a shell, so invisible characters are spelled out. */
export function Copyable({ text, block }: { text: string; block?: boolean }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Plain HTTP has no clipboard API. If `execCommand` fails too, the text stays selected to copy by hand.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      if (!document.execCommand("copy")) return;
    }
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
