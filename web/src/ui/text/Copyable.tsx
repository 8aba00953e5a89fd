import { useRef, useState } from "preact/hooks";
import { Icon } from "../Icon";
import { t } from "../i18n";
import { ExactText } from "./ExactText";

const CONFIRMED_MS = 2_000;

/** Code that a tap copies. It is bound for a shell, so nothing in it may hide. */
export function Copyable({ text, block }: { text: string; block?: boolean }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Plain http has no clipboard. If the old way fails too, the selection is left to copy by hand.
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
