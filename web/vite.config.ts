import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { build, defineConfig, type Plugin } from "vite";

const filesIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.\w+$/.test(name))
    .sort();

/** Builds `/sw.js` last and by itself: it lists the app's files, and not every browser lets it import any. */
const serviceWorker: Plugin = {
  name: "service-worker",
  async writeBundle({ dir = "dist" }) {
    // The widget's panel is served under `/widget/`, with a policy for each site.
    const files = filesIn(dir).filter((name) => name !== "panel.html");
    const hash = createHash("sha256");
    for (const name of files) hash.update(readFileSync(join(dir, name)));
    const paths = files.map((name) => (name === "index.html" ? "/" : `/${name}`));
    await build({
      configFile: false,
      publicDir: false,
      logLevel: "warn",
      define: { BUILD: JSON.stringify({ id: hash.digest("hex").slice(0, 16), paths }) },
      build: {
        outDir: dir,
        emptyOutDir: false,
        rolldownOptions: { input: "src/worker/main.ts", output: { format: "iife", entryFileNames: "sw.js" } },
      },
    });
  },
};

/** What runs in a dev page: a classic script that must stay small, and the module that it imports to pick. */
const widgetScripts: Plugin = {
  name: "widget-scripts",
  writeBundle: {
    // After the service worker has listed the app's files, which these are not.
    sequential: true,
    async handler({ dir = "dist" }) {
      const scripts = [
        { entry: "src/widget/loader/main.ts", format: "iife", file: "loader.js" },
        { entry: "src/widget/picker/Picker.ts", format: "es", file: "picker.js" },
      ] as const;
      for (const { entry, format, file } of scripts) {
        await build({
          configFile: false,
          publicDir: false,
          logLevel: "warn",
          build: {
            outDir: join(dir, "widget"),
            emptyOutDir: false,
            lib: { entry, name: "longleash", formats: [format], fileName: () => file },
            // The loader is on the stack of each `fetch` and `console.error`. Its map tells DevTools to look past it.
            sourcemap: file === "loader.js",
            rolldownOptions: {
              output: { minify: true, sourcemapIgnoreList: true, sourcemapExcludeSources: true },
            },
          },
        });
      }
    },
  },
};

/** The daemon serves these as they are, so it needs no compressor. */
const brotliBeside: Plugin = {
  name: "brotli-beside",
  writeBundle: {
    sequential: true,
    handler({ dir = "dist" }) {
      for (const name of filesIn(dir)) {
        if (!/\.(html|js|css|svg|json|webmanifest)$/.test(name)) continue;
        const file = join(dir, name);
        writeFileSync(`${file}.br`, brotliCompressSync(readFileSync(file)));
      }
    },
  },
};

export default defineConfig({
  plugins: [serviceWorker, widgetScripts, brotliBeside],
  build: { modulePreload: { polyfill: false }, rolldownOptions: { input: ["index.html", "panel.html"] } },
});
