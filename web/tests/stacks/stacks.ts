/** An element of an app, and what the agent must be told of it. */
export type Expected = {
  /** How its text starts. */
  text: string;
  components: string[];
  file: string;
  /** Whether the line that holds `text` is given, or none. */
  line: boolean;
  note?: RegExp;
};

export type Stack = {
  /** Its folder in testkit/stacks. */
  id: string;
  command: string;
  /** The first is the one that the agent edits. */
  elements: [Expected, ...Expected[]];
};

/** Every app's page uses a card, and gives it a child of its own. */
function shop(page: string, pageFile: string, cardFile: string, line = true) {
  const inPage = { components: [page], file: pageFile, line };
  const inCard = { components: ["Card", page], file: cardFile, line };
  return {
    nested: { ...inCard, text: "Jam" },
    child: { ...inPage, text: "In stock" },
    library: { ...inPage, text: "From a library", note: /library/ },
    /** Its twin has the same tag, and other text or another class. */
    twins: ["Sharp", "5 euros"].map((text) => ({ ...inCard, text })),
    /** Either of two tags could have made it. */
    ambiguous: { ...inCard, text: "Large", line: false },
  };
}

function react(id: string): Stack {
  const { nested, child, library } = shop("Shop", "src/Shop.tsx", "src/Card.tsx");
  const reused = { text: "Two jars", components: ["Basket", "Shop"], file: "src/Basket.tsx", line: true };
  const raw = { ...child, text: "From a database", line: false, note: /nearest element/ };
  return { id, command: "vite", elements: [nested, child, library, reused, raw] };
}

function next(id: string, pageFile: string): Stack {
  const { nested, child, library } = shop("Shop", pageFile, "components/Card.jsx");
  const client = { text: "Buy now", components: ["Buy", "Shop"], file: "components/Buy.jsx", line: true };
  return { id, command: "next dev", elements: [nested, child, library, client] };
}

function templated(id: string, command: string, pageFile: string, cardFile: string): Stack {
  const { nested, child, twins, ambiguous } = shop("Shop", pageFile, cardFile);
  return { id, command, elements: [nested, child, ...twins, ambiguous] };
}

function nuxt(id: string, line: boolean): Stack {
  const { nested, child, library, ambiguous } = shop("index", "pages/index.vue", "components/Card.vue", line);
  return { id, command: "nuxt dev", elements: [nested, child, library, ambiguous] };
}

function svelte(id: string, folder: string, page: string): Stack {
  const { nested, child } = shop(page, `${folder}/${page}.svelte`, `${folder}/Card.svelte`);
  return { id, command: "vite", elements: [nested, child] };
}

/** The table of docs/stacks.md. */
export const STACKS = [
  react("react"),
  react("react-18"),
  next("next-app", "app/page.jsx"),
  next("next-pages", "pages/index.jsx"),
  templated("vue-3", "vite", "src/Shop.vue", "src/Card.vue"),
  templated("vue-2", "vite", "src/Shop.vue", "src/Card.vue"),
  nuxt("nuxt-3", true),
  nuxt("nuxt-2", false),
  svelte("svelte", "src", "Shop"),
  svelte("sveltekit", "src/routes", "+page"),
  templated("angular", "ng serve", "src/shop.ts", "src/card.html"),
];
