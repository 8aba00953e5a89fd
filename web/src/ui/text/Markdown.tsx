import { Lexer, Marked, type Token } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import { useMemo } from "preact/hooks";
import { LongText } from "./LongText";
import { toNodes } from "./markdownNodes";
import { sections } from "./sections";

/** Only this much of a message is parsed as Markdown. The rest is shown as plain text. */
const MESSAGE_CHARS = 60_000;
const MARKS_IN_A_PARAGRAPH = 400;

/** CommonMark leaves the asterisks in `**결제(PG)**는`, as it expects a space after the word. */
const { defaults: OPTIONS } = new Marked({ gfm: true, breaks: true }, cjkFriendly());

/** Leaves a paragraph with very many emphasis marks unformatted, because pairing them takes quadratic time. */
class BoundedLexer extends Lexer {
  override inline(text: string, tokens: Token[] = []) {
    if ((text.match(/[*_~]/g)?.length ?? 0) <= MARKS_IN_A_PARAGRAPH) return super.inline(text, tokens);
    tokens.push({ type: "text", raw: text, text });
    return tokens;
  }
}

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
    try {
      return <>{toNodes(new BoundedLexer(OPTIONS).lex(source))}</>;
    } catch {
      // Very deep nesting overflows the lexer's stack, so show such a section as plain text.
      return plain(source);
    }
  }, [source]);
}

function plain(text: string) {
  return (
    <p class="plain">
      <LongText text={text} />
    </p>
  );
}
