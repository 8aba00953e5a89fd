import { href } from "../../data/route";
import type { Item } from "../../data/session/fold";
import { LinkButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { actorName } from "../../ui/text/actorName";
import { Markdown } from "../../ui/text/Markdown";
import { words } from "./i18n";

export function GoingBackEntry({ item }: { item: Extract<Item, { kind: "forked" | "rewound" }> }) {
  if (item.kind === "rewound") {
    return (
      <Callout tone="quiet" title={words.rewind.done(actorName(item.by))}>
        {words.memory[item.memory]}
      </Callout>
    );
  }
  const { parent, title, conversation, turnSeq } = item.fork;
  const summary = (
    <>
      <Icon name="history" />
      <span class="line-text">{words.fork.earlier}</span>
    </>
  );
  return (
    <>
      <Disclosure summary={summary}>{() => <Markdown text={conversation} />}</Disclosure>
      <Callout tone="quiet" title={words.fork.done(title)}>
        {words.memory[item.memory]} {parent.sharesFolder ? words.fork.shares : words.fork.hasWorktree}
      </Callout>
      <LinkButton look="small" label={words.fork.parent} href={href.entry(parent.session, turnSeq)} />
    </>
  );
}
