import { useState } from "preact/hooks";
import { load, save } from "../../data/storage";

const DRAFT = "newSessionDraft";

/** The text of a task that has not been started yet. It lasts until the tab is closed. */
export function useTaskDraft() {
  const [task, setTask] = useState(() => load(DRAFT, "sessionStorage") ?? "");
  function typeTask(text: string) {
    setTask(text);
    save(DRAFT, text || null, "sessionStorage");
  }
  return [task, typeTask] as const;
}
