import { Copyable } from "./Copyable";
import { LongText } from "./LongText";

/** The daemon's words, in which what can be pasted stands between backticks. The rest is plain text. */
export function DaemonMessage({ text }: { text: string }) {
  // Every second part stood between backticks. A full stop after the last would wrap to a line of its own.
  const parts = text.replace(/`\.$/, "`").split(/`([^`]{1,2000})`/);
  return parts.map((part, index) => (index % 2 ? <Copyable text={part} /> : <LongText text={part} />));
}
