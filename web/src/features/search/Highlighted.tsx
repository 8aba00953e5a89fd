const literally = (word: string) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Text with each word of the query set off. */
export function Highlighted({ text, query }: { text: string; query: string }) {
  const words = query.split(/\s+/).toSorted((a, b) => b.length - a.length);
  // Every second part is one of the words.
  const parts = text.normalize().split(new RegExp(`(${words.map(literally).join("|")})`, "i"));
  return parts.map((part, index) => (index % 2 ? <b class="match">{part}</b> : part));
}
