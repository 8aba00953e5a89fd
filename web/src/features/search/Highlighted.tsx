const literally = (word: string) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Shows text with each word of the query highlighted. */
export function Highlighted({ text, query }: { text: string; query: string }) {
  const words = query.split(/\s+/).toSorted((a, b) => b.length - a.length);
  // Splitting on a capture group puts the matched words at the odd indexes.
  const parts = text.normalize().split(new RegExp(`(${words.map(literally).join("|")})`, "i"));
  return parts.map((part, index) => (index % 2 ? <b class="match">{part}</b> : part));
}
