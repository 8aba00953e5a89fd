import type { Conversation } from "../../data/session/Conversation";
import type { Item } from "../../data/session/fold";
import { useResource } from "../../ui/useResource";

/** Loads earlier pages until the event `seq` is included, and returns the item that contains it. */
export function useLinkedItem(conversation: Conversation, seq?: number) {
  const items = conversation.items.value;
  const before = conversation.before.value;
  const finding = seq !== undefined && before !== null && (items?.[0]?.seq ?? Infinity) > seq;
  const { error, reload } = useResource(
    async () => finding && conversation.loadEarlier(),
    [finding, before, items?.[0]],
  );
  const found = seq === undefined || finding || !items ? undefined : holderOf(items, seq);
  return { finding, found, error, retry: reload };
}

function holderOf(items: Item[], seq: number) {
  const item = items.findLast((item) => item.seq <= seq);
  // One message can span several events. A search hit in the session's title has no item to highlight.
  return item?.kind === "message" || (item?.seq === seq && item.kind !== "end") ? item : undefined;
}
