import { useState } from "preact/hooks";
import { changeDraft, draftAt, TASK_KEY } from "../../data/session/drafts";

/** The text of a task that has not been started yet. It outlasts the tab, which a phone may close at any time. */
export function useTaskDraft() {
  const [task, setTask] = useState(() => draftAt(TASK_KEY).peek().text);
  function typeTask(text: string) {
    setTask(text);
    changeDraft(TASK_KEY, { text });
  }
  /** Clears the draft, unless more was typed, here or in another tab, while the task was starting. */
  function markStarted() {
    if (draftAt(TASK_KEY).peek().text === task) typeTask("");
  }
  return { task, typeTask, markStarted };
}
