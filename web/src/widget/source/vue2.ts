import type { Finder } from "./finder";
import { type Definition, fromWriters } from "./vue";

/** `context` is the component that rendered the node. A functional component appears only as `fnOptions`. */
type VNode = {
  elm?: Node;
  context?: Instance;
  fnOptions?: Definition;
  children?: VNode[];
  componentInstance?: Instance;
};
type Instance = { $options: Definition; $vnode?: VNode; _vnode: VNode };

export const fromVue2: Finder = async (element, deadline) => {
  // Only a component's root element has a reference to its Vue instance.
  let root: (Element & { __vue__?: Instance }) | null = element;
  while (root && !root.__vue__) root = root.parentElement;

  const writers: Definition[] = [];
  for (
    let node = root?.__vue__ && nodeOf(element, root.__vue__._vnode);
    node?.context;
    node = node.context.$vnode
  ) {
    if (node.fnOptions) writers.push(node.fnOptions);
    writers.push(node.context.$options);
  }
  return writers.length ? fromWriters(element, writers, deadline) : undefined;
};

function nodeOf(element: Element, node: VNode): VNode | undefined {
  if (node.componentInstance) return nodeOf(element, node.componentInstance._vnode);
  if (node.elm === element) return node;
  const child = node.children?.find(({ elm }) => elm?.contains(element));
  return child && nodeOf(element, child);
}
