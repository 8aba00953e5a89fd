import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Session } from "../../api/types";
import { host } from "../../data/host";
import type { Item } from "../../data/session/fold";
import { TextButton } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { lazyPart, lazySheet } from "../../ui/lazy";

type Prompt = Extract<Item, { kind: "prompt" }>;

const ForkSheet = lazySheet(async () => (await import("./ForkSheet")).ForkSheet);
const RewindSheet = lazySheet(async () => (await import("./RewindSheet")).RewindSheet);
export const GoingBackEntry = lazyPart(async () => (await import("./GoingBackEntry")).GoingBackEntry);

/** The turn whose sheet is open. The sheet is outside the entries, which don't follow the session's state. */
const chosen = signal<{ turn: string; prompt?: Prompt }>();
const close = () => {
  chosen.value = undefined;
};

export function GoingBackSheet({ session, onResent }: { session: Session; onResent(): void }) {
  useEffect(() => close, [session.id]);
  if (!chosen.value) return null;
  const { turn, prompt } = chosen.value;
  const props = { session, turn, onClose: close };
  return prompt ? <RewindSheet {...props} sent={prompt} onResent={onResent} /> : <ForkSheet {...props} />;
}

/** A widget's token can neither fork nor rewind. */
export function EditButton({ prompt }: { prompt: Prompt }) {
  const { turn } = prompt;
  if (!turn || host().panel) return null;
  return (
    <IconButton icon="edit" label={t.goingBack.edit} onClick={() => (chosen.value = { turn, prompt })} />
  );
}

export function ForkButton({ turn }: { turn: string }) {
  if (host().panel) return null;
  return (
    <TextButton
      look="quiet fork"
      icon="fork"
      label={t.goingBack.fork}
      onClick={() => (chosen.value = { turn })}
    />
  );
}

/** Draws the items, and puts each stretch that a rewind has abandoned in a section of its own. */
export function withAbandoned(
  items: Item[],
  draw: (item: Item, index: number, all: Item[]) => ComponentChildren,
) {
  const drawn = items.map(draw);
  for (let end = items.length - 1; end > 0; end--) {
    const rewind = items[end];
    if (rewind?.kind !== "rewound") continue;
    const start = items.findIndex(({ seq }) => seq >= rewind.from);
    // The undo just before a rewind is the rewind's own, and still stands.
    const count = end - start - Number(items[end - 1]?.kind === "undone");
    if (count <= 0) continue;
    const section = (
      <section key={-rewind.seq} class="entries abandoned" aria-label={t.goingBack.abandoned}>
        <strong class="detail">{t.goingBack.abandoned}</strong>
        {drawn.slice(start, start + count)}
      </section>
    );
    drawn.splice(start, count, section);
    end = start;
  }
  return drawn;
}
