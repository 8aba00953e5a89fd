import type { QueuedPrompt } from "../../api/types";

/** Whether a queued prompt runs as soon as the agent is free. The daemon clears `notBefore` when that time comes. */
export const isDue = ({ held, notBefore }: QueuedPrompt) => !held && !notBefore;
