import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import type { SlashCommand } from "../../api/types";
import { api } from "../../data/client";
import { endComposition } from "../../ui/ime";
import { useResource } from "../../ui/useResource";

type Suggestion = { text: string; hint?: string | null; detail?: string };
export type Completion = ReturnType<typeof useCompletion>;

/** Returns the word before the caret if it is a `/command` at the start or an `@file` anywhere, and else "". */
function wordAt({ value, selectionStart }: HTMLTextAreaElement) {
  const word =
    value
      .slice(Math.max(0, selectionStart - 300), selectionStart)
      .split(/\s/)
      .at(-1) ?? "";
  return word.startsWith("@") || (word.startsWith("/") && word.length === selectionStart) ? word : "";
}

function matching(commands: SlashCommand[], typed: string): Suggestion[] {
  const place = ({ name }: SlashCommand) => name.toLowerCase().indexOf(typed.toLowerCase());
  return commands
    .filter((command) => place(command) >= 0)
    .toSorted((a, b) => place(a) - place(b))
    .map(({ name, hint, description }) => ({ text: `/${name}`, hint, detail: description }));
}

/** Completes the agent's commands after `/`, and the session's files after `@`. */
export function useCompletion(
  session: string,
  field: RefObject<HTMLTextAreaElement | null>,
  onEdited: (text: string) => void,
) {
  const [word, setWord] = useState("");
  const [active, setActive] = useState(0);
  const kind = word && (word.startsWith("@") ? "files" : "commands");
  const typed = word.slice(1);
  const commands = useResource(async () => (kind === "commands" ? api.slashCommands(session) : null), [kind]);
  const files = useResource(async () => (kind === "files" ? api.findFiles(session, typed) : null), [word]);

  const { data, error } = kind === "files" ? files : commands;
  const suggestions: Suggestion[] =
    kind === "files"
      ? (files.data?.files ?? []).map((path) => ({ text: /\s/.test(path) ? `@"${path}"` : `@${path}` }))
      : matching((kind && commands.data?.commands) || [], typed);
  const index = Math.min(active, suggestions.length - 1);

  /** Recomputes the suggestions. Call it whenever the text or the caret has changed. */
  function update() {
    const now = field.current ? wordAt(field.current) : "";
    if (now !== word) setActive(0);
    setWord(now);
  }

  function choose({ text }: Suggestion) {
    const element = field.current;
    if (!element) return;
    endComposition(element);
    const caret = element.selectionStart;
    element.setRangeText(`${text} `, caret - wordAt(element).length, caret, "end");
    onEdited(element.value);
    update();
  }

  /** Handles a key for the list of suggestions. Returns false if the text field should get the key instead. */
  function handleKey({ key, shiftKey }: KeyboardEvent) {
    const chosen = suggestions[index];
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[key];
    if (kind && key === "Escape") setWord("");
    else if (!chosen || shiftKey) return false;
    else if (step !== undefined) setActive((index + step) % suggestions.length);
    else if (key === "Enter" || key === "Tab") choose(chosen);
    else return false;
    return true;
  }

  return {
    kind,
    suggestions,
    index,
    answered: Boolean(data),
    failed: Boolean(error),
    update,
    choose,
    handleKey,
  } as const;
}
