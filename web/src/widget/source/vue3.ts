import type { Finder } from "./finder";
import { type Definition, fromWriters } from "./vue";

/** `ctx` is the component whose template has the node. For slot content, that isn't the one that displays it. */
type VNode = { ctx?: Instance | null };
type Instance = { type: Definition; vnode: VNode; parent: Instance | null };
type Drawn = Element & { __vnode?: VNode; __vueParentComponent?: Instance | null };

export const fromVue3: Finder = async (element: Drawn, deadline) => {
  const writers: Definition[] = [];
  let writer = element.__vnode?.ctx ?? element.__vueParentComponent;
  for (; writer; writer = writer.vnode.ctx ?? writer.parent) writers.push(writer.type);
  return writers.length ? fromWriters(element, writers, deadline) : undefined;
};
