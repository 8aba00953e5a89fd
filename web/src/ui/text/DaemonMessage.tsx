import type { Wording } from "../../api/types";
import { translated } from "../i18n/daemon";
import { Copyable } from "./Copyable";
import { LongText } from "./LongText";

/** Shows a message of the daemon's in the user's language. Parts in backticks become copyable code. */
export function DaemonMessage({ text, wording }: { text: string; wording?: Wording | null }) {
  // The odd parts were in backticks. A full stop after the last is dropped, as it would wrap onto its own line.
  const parts = translated(text, wording)
    .replace(/`\.$/, "`")
    .split(/`([^`]{1,2000})`/);
  return parts.map((part, index) => (index % 2 ? <Copyable text={part} /> : <LongText text={part} />));
}
