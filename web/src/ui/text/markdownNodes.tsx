import type { MarkedToken, Token, Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { Icon } from "../Icon";
import { t } from "../i18n";
import { OpenFile } from "../openFile";
import { ScrollBox } from "../ScrollBox";
import { FileLink } from "./FileLink";
import { looksLikePath } from "./path";

const MAX_DEPTH = 24;

/** Converts Markdown tokens to Preact nodes, never to HTML, so nothing that an agent writes can run or load. */
export function toNodes(tokens: Token[], depth = 0): ComponentChildren {
  return tokens.map((token) => (depth > MAX_DEPTH ? token.raw : toNode(token as MarkedToken, depth)));
}

function toNode(token: MarkedToken, depth: number): ComponentChildren {
  const inner = (parent: { tokens: Token[] }) => toNodes(parent.tokens, depth + 1);
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inner(token)}</p>;
    case "heading":
      return token.depth <= 2 ? <h2>{inner(token)}</h2> : <h3>{inner(token)}</h3>;
    case "blockquote":
      return <blockquote>{inner(token)}</blockquote>;
    case "code":
      return <pre class="code">{token.text}</pre>;
    case "hr":
      return <hr />;
    case "list": {
      const items = token.items.map((item) => <li class={item.task ? "task" : undefined}>{inner(item)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return (
        <span role="img" aria-label={token.checked ? t.step.completed : t.step.pending}>
          <Icon name={token.checked ? "done" : "circle"} />
        </span>
      );
    case "table":
      return table(token, inner);
    case "strong":
      return <strong>{inner(token)}</strong>;
    case "em":
      return <em>{inner(token)}</em>;
    case "del":
      // Only two tildes mean strikethrough, because Korean writes ranges with one: 1~2개, 3~4개.
      return token.raw.startsWith("~~") ? <del>{inner(token)}</del> : ["~", inner(token), "~"];
    case "codespan": {
      const code = <code>{token.text}</code>;
      return looksLikePath(token.text) ? <FileLink path={token.text}>{code}</FileLink> : code;
    }
    case "br":
      return <br />;
    case "link":
      return link(token.href, inner(token));
    case "image":
      return link(token.href, token.text || token.href);
    case "text":
      return token.tokens ? toNodes(token.tokens, depth + 1) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function link(href: string, text: ComponentChildren) {
  // A path in the text must not become a link inside this one.
  const label = <OpenFile.Provider value={null}>{text}</OpenFile.Provider>;
  // A link with no scheme names a file. The colon in `main.rs:12` ends no scheme.
  if (/^(file:|(?![a-z][\w+.-]*:\D|#|\/\/).)/i.test(href)) return <FileLink path={href}>{label}</FileLink>;
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return text;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function table(token: Tokens.Table, inner: (cell: Tokens.TableCell) => ComponentChildren) {
  const row = (cells: Tokens.TableCell[], Cell: "th" | "td") => (
    <tr>
      {cells.map((cell) => (
        <Cell style={{ textAlign: cell.align ?? "start" }}>{inner(cell)}</Cell>
      ))}
    </tr>
  );
  return (
    <ScrollBox class="table">
      <table>
        <thead>{row(token.header, "th")}</thead>
        <tbody>{token.rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </ScrollBox>
  );
}

/** Uses the browser's parser to decode HTML entities. It is given only the entities, so it can't see any markup. */
function decodeEntities(text: string) {
  return text.replace(
    /(?:&#?\w{1,32};)+/g,
    (entities) =>
      new DOMParser().parseFromString(`<body>${entities}`, "text/html").body.textContent ?? entities,
  );
}
