import { parentOf } from "../page/elements";
import type { ElementOrigin } from "../protocol";
import { fromAngular } from "./angular";
import type { Finder, FinderResult } from "./finder";
import { fromReact } from "./react";
import { fromSvelte } from "./svelte";
import { fromVue2 } from "./vue2";
import { fromVue3 } from "./vue3";

const FINDERS: Finder[] = [fromReact, fromSvelte, fromVue3, fromVue2, fromAngular];
const TIMEOUT_MS = 8000;
const MAX_COMPONENTS = 12;
const NOTES = {
  library: "A library draws this element. The source is where the project uses that library's component.",
  inside: "The framework has no record of this element. The source is that of the nearest element around it.",
};

/** Finds where an element is written, from its framework's development build. It never rejects. */
export async function findSource(element: Element): Promise<ElementOrigin> {
  // If the dev server's source maps are slow, the element is still picked, only without a line number.
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  try {
    for (let node: Element | undefined = element; node; node = parentOf(node)) {
      for (const find of FINDERS) {
        const found = await find(node, deadline);
        if (found) return describe(found, node === element);
      }
    }
  } catch {
    // The finders read frameworks' private data, which may have a different shape in another version.
  }
  return { components: [] };
}

function describe({ components, byLibrary, note }: FinderResult, itself: boolean): ElementOrigin {
  const [first] = components;
  const fileName = first?.source?.fileName;
  const notes = [!itself && NOTES.inside, byLibrary && NOTES.library, note];
  return {
    componentName: first?.name,
    components: components.slice(0, MAX_COMPONENTS),
    source: itself || !fileName ? first?.source : { fileName },
    note: (fileName && notes.filter(Boolean).join(" ")) || undefined,
  };
}
