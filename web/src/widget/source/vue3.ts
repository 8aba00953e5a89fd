import type { Finder } from "./finder";
import { type Definition, fromWriters } from "./vue";

/** `ctx` wrote the node. For a slot's content that is not the component that draws it. */
type VNode = { ctx?: Instance | null };
type Instance = { type: Definition; vnode: VNode; parent: Instance | null };
type Drawn = Element & { __vnode?: VNode; __vueParentComponent?: Instance | null };

export const fromVue3: Finder = async (element: Drawn, deadline) => {
  const writers: Definition[] = [];
  let writer = element.__vnode?.ctx ?? element.__vueParentComponent;
  for (; writer; writer = writer.vnode.ctx ?? writer.parent) writers.push(writer.type);
  return writers.length ? fromWriters(element, writers, deadline) : undefined;
};
