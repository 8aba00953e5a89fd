import { useRevision } from "../../data/computer/useRevision";

const EVENTS = ["turn_started", "turn_ended", "undone", "moved", "job_ended", "ship_ended"];

/** A counter that rises whenever a session's files or its branch may have changed. */
export const useFilesRevision = (id: string) =>
  useRevision((event) => event.session === id && EVENTS.includes(event.type));
