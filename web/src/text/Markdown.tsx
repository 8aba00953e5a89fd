import { Lexer } from "marked";
import { useMemo } from "preact/hooks";
import { LongText } from "./LongText";
import { toNodes } from "./markdownNodes";
import { sections } from "./sections";

// Parsing can take quadratic time, so past these sizes text stays plain.
const MESSAGE_CHARS = 100_000;
const SECTION_CHARS = 12_000;

export function Markdown({ text }: { text: string }) {
  return (
    <div class="markdown">
      {sections(text.slice(0, MESSAGE_CHARS)).map((source) => (
        <Section source={source} />
      ))}
      {text.length > MESSAGE_CHARS && plain(text.slice(MESSAGE_CHARS))}
    </div>
  );
}

function Section({ source }: { source: string }) {
  return useMemo(() => {
    if (source.length > SECTION_CHARS) return plain(source);
    try {
      return <>{toNodes(Lexer.lex(source, { gfm: true, breaks: true }))}</>;
    } catch {
      // Deep enough nesting overflows the lexer's stack.
      return plain(source);
    }
  }, [source]);
}

function plain(text: string) {
  return (
    <p class="plain">
      <LongText text={text} limit={30_000} />
    </p>
  );
}
