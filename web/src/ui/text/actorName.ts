import { t } from "../i18n";

/** The name of whoever answered or acted. Any but the terminal is a device, or a file. */
export const actorName = (by: string) => (by === "terminal" ? t.outcome.terminal : by);
