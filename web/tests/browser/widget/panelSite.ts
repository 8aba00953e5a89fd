import { installScriptClaude } from "../../support/daemon";
import { test as base, html } from "../../support/widget";

/** `#buy` says where it was written, as Svelte's elements do. */
const shop = (folder: string) =>
  html(`<h1>Shop</h1><button id="buy">Buy now</button>
    <script>buy.__svelte_meta = { loc: { file: ${JSON.stringify(`${folder}/src/Buy.svelte`)}, line: 12, column: 2 } }</script>`);

type Fixtures = {
  /** The address of a shop's page, behind the proxy. */
  site: string;
  /** Makes a stand-in the `claude` program. */
  installClaude(): void;
};

export const test = base.extend<Fixtures>({
  site: async ({ page, daemon, devServer, devProxy }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    devServer.serve("/cart", shop(daemon.work));
    await use(`${(await devProxy(devServer.url)).url}/cart`);
    base.expect(faults).toEqual([]);
  },

  installClaude: ({ daemon }, use) => use(() => installScriptClaude(daemon)),
});
