import type { ShipFailure } from "../../api/types";
import { words } from "./i18n";

/** Another computer may run a later release. A failure that this one doesn't know keeps the daemon's English. */
export const wordsFor = ({ code, message }: ShipFailure) =>
  Object.hasOwn(words.failures, code) ? words.failures[code] : { title: message, detail: "" };
