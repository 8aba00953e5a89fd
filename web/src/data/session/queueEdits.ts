// An edit of a queued prompt is stored until it is saved or discarded, since a phone may close the page at any time.

import type { QueuedPrompt } from "../../api/types";
import { keysUnder, loadJson, save } from "../storage";
import type { Draft } from "./drafts";

/** It holds the original too, which may have left the queue by the time that the page opens again. */
export type QueueEdit = Draft & { original: QueuedPrompt };

const PREFIX = "queueEdit.";

export const sessionsWithQueueEdits = () => keysUnder(PREFIX);

export const loadQueueEdit = (session: string) => loadJson<QueueEdit>(PREFIX + session);

export const saveQueueEdit = (session: string, edit: QueueEdit | null) =>
  save(PREFIX + session, edit && edit.text !== edit.original.text ? JSON.stringify(edit) : null);
