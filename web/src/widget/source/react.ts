import type { SourceComponent, SourceLocation } from "../protocol";
import { correctDebugSource } from "./debugSource";
import { type Finder, isThirdParty } from "./finder";
import { type JsxRecord, sourceOfJsx } from "./jsx";
import { StackResolver } from "./stackFrame";

type Type = string | { name?: string; displayName?: string; render?: Type; type?: Type } | null;
type Props = Record<string, unknown>;
type Jsx = { props: Props; _owner?: Owner | null; _debugStack?: Error };
type Lazy = { _payload?: { value?: unknown } };
type Fiber = {
  type: Type;
  memoizedProps: Props | null;
  return: Fiber | null;
  child: Fiber | null;
  sibling: Fiber | null;
  alternate: Fiber | null;
  stateNode?: { current?: Fiber } | null;
  _debugOwner?: Owner | null;
  /** Only React 19 has this. */
  _debugStack?: Error | null;
  /** Only React 18 has this. */
  _debugSource?: SourceLocation | null;
};
type ServerComponent = { name: string; owner?: Owner | null; debugStack?: Error | null };
type Owner = Fiber | ServerComponent;

export const fromReact: Finder = async (element, deadline) => {
  const fiber = fiberOf(element);
  if (!fiber) return undefined;

  const originals = new StackResolver(deadline);
  const chain: Promise<SourceComponent | undefined>[] = [];
  for (let node: Owner = fiber, owner = ownerOf(node); owner; node = owner, owner = ownerOf(node)) {
    chain.push(locate(node, nameOf(owner), originals));
  }
  const components = await Promise.all(chain);
  return { components: components.filter((one) => one !== undefined), byLibrary: !components[0] };
};

/** Finds where the component `name` renders `node`. Returns undefined if the component is a library's. */
async function locate(
  node: Owner,
  name: string,
  originals: StackResolver,
): Promise<SourceComponent | undefined> {
  if ("_debugSource" in node) {
    const source = node._debugSource;
    if (!source || isThirdParty(source.fileName)) return undefined;
    return { name, source: await correctDebugSource(source, originals.deadline) };
  }
  const source = await sourceOfJsx(jsxRecordOf(node), name, originals);
  return source === "foreign" ? undefined : { name, source };
}

/** Finds a node's current JSX. A fiber's own stack is that of its first JSX, even after an edit or another branch. */
function jsxRecordOf(node: Owner): JsxRecord {
  if (!("type" in node)) return { stack: node.debugStack, isCurrent: true };

  const tag = typeof node.type === "string" ? node.type : undefined;
  const parents = [node.return, node.return?.alternate];
  const siblings = parents.flatMap((parent) => jsxIn(Object.values(parent?.memoizedProps ?? {})));
  const jsx = siblings.find(({ props }) => props === node.memoizedProps);
  if (jsx) return { tag, stack: jsx._debugStack, isCurrent: true };

  // React doesn't keep the JSX that a component returned, only its children, so use the first child's stack.
  const isOwn = ({ _owner }: Jsx) => _owner && current(_owner) === ownerOf(node);
  const child = jsxIn([node.memoizedProps?.children]).find(isOwn)?._debugStack;
  return { tag, stack: node._debugStack, isCurrent: !node.alternate, child };
}

/** Picks out the JSX elements. Those from server components may be wrapped in React's lazy type. */
const jsxIn = (values: unknown[]) =>
  values
    .flat(3)
    .map((value) => (value as Lazy | null)?._payload?.value ?? value)
    .filter((value): value is Jsx => typeof value === "object" && !!value && "_debugStack" in value);

function fiberOf(element: Element): Fiber | undefined {
  const fiber = Object.entries(element).find(([key]) => key.startsWith("__reactFiber$"))?.[1];
  return fiber && onScreen(fiber);
}

/** Returns the current one of a fiber and its alternate. Only walking down from the root tells which it is. */
function onScreen(fiber: Fiber): Fiber {
  if (!fiber.return) return fiber.stateNode?.current ?? fiber;
  let child = onScreen(fiber.return).child;
  while (child && child !== fiber && child !== fiber.alternate) child = child.sibling;
  return child ?? fiber;
}

function ownerOf(node: Owner) {
  const owner = "type" in node ? node._debugOwner : node.owner;
  return owner && current(owner);
}

const current = (owner: Owner) => ("type" in owner ? onScreen(owner) : owner);

const nameOf = (owner: Owner) => ("type" in owner ? typeName(owner.type) : owner.name) || "Anonymous";

/** Returns a component's name, looking inside the wrappers that `memo` and `forwardRef` add. */
function typeName(type: Type | undefined): string | undefined {
  if (!type || typeof type === "string") return undefined;
  return type.displayName || type.name || typeName(type.render ?? type.type);
}
