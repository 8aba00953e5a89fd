import { useRevision } from "../computer/useRevision";

const EVENTS = ["turn_started", "turn_ended", "undone", "moved", "job_ended", "ship_ended"];

/** A counter that rises whenever a session's files or its branch may have changed, and on the events in `also`. */
export const useFilesRevision = (id: string, ...also: string[]) =>
  useRevision((event) => event.session === id && [...EVENTS, ...also].includes(event.type));
