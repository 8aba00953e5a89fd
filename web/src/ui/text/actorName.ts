import { t } from "../i18n";

/** Names who answered or acted. "terminal" is translated, and anything else is a device's or a file's name. */
export const actorName = (by: string) => (by === "terminal" ? t.outcome.terminal : by);
