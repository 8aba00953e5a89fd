import { useState } from "preact/hooks";
import type { ShipPlan } from "../../api/types";
import { loadJson, save } from "../../data/storage";
import { words } from "./i18n";

/** What the user has changed of the daemon's suggestions. `ticks` says by its path whether a file is committed. */
export type Choices = { message?: string; base?: string; squash?: boolean; ticks?: [string, boolean][] };

/** The choices last until the tab is closed, so that a look at the diff, or a fix by the agent, doesn't lose them. */
export function useChoices(session: string) {
  const key = `ship.${session}`;
  const [choices, setChoices] = useState(() => loadJson<Choices>(key, "sessionStorage") ?? {});
  function choose(change: Choices) {
    setChoices((earlier) => {
      const next = { ...earlier, ...change };
      save(key, JSON.stringify(next), "sessionStorage");
      return next;
    });
  }
  return { choices, choose };
}

export function selectedPaths({ files, more }: ShipPlan, choices: Choices) {
  // If the list is cut short, the daemon can only commit its own selection.
  const ticks = new Map(more ? [] : choices.ticks);
  return files.filter(({ path, selected }) => ticks.get(path) ?? selected).map(({ path }) => path);
}

export function describeSelection(plan: ShipPlan, choices: Choices) {
  const listed = plan.files.length;
  return plan.more ? words.manyFiles(listed) : words.selected(selectedPaths(plan, choices).length, listed);
}
