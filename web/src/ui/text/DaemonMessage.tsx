import { Copyable } from "./Copyable";
import { LongText } from "./LongText";

/** Shows a message from the daemon. Parts in backticks become copyable code, and the rest is plain text. */
export function DaemonMessage({ text }: { text: string }) {
  // The odd parts were in backticks. A full stop after the last is dropped, as it would wrap onto its own line.
  const parts = text.replace(/`\.$/, "`").split(/`([^`]{1,2000})`/);
  return parts.map((part, index) => (index % 2 ? <Copyable text={part} /> : <LongText text={part} />));
}
