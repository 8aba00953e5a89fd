import { useState } from "preact/hooks";
import { t } from "../i18n";
import { ExactText } from "./ExactText";

const STEP = 50_000;

type Props = { text: string; limit?: number; exact?: boolean };

/** Hides the middle of text longer than `limit` behind a button, since laying out megabytes freezes the page. */
export function LongText({ text, limit = 8_000, exact }: Props) {
  const [more, setMore] = useState(0);
  const show = (part: string) => (exact ? <ExactText text={part} /> : part);
  const hidden = text.length - limit - more;
  if (hidden <= 0) return <>{show(text)}</>;
  const cut = limit / 2 + more;
  return (
    <>
      {show(text.slice(0, cut))}
      <button type="button" class="show-more" onClick={() => setMore(more + STEP)}>
        {t.moreCharacters(hidden)}
      </button>
      {show(text.slice(cut + hidden))}
    </>
  );
}
