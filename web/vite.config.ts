import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, defineConfig, type Plugin } from "vite";

const filesIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.\w+$/.test(name))
    .sort();

/** Builds `/sw.js` last and by itself: it lists the app's files, and not every browser lets it import any. */
const serviceWorker: Plugin = {
  name: "service-worker",
  async writeBundle({ dir = "dist" }) {
    const files = filesIn(dir);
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

/** The daemon serves these as they are, so it needs no compressor. */
const gzipBeside: Plugin = {
  name: "gzip-beside",
  writeBundle: {
    sequential: true,
    handler({ dir = "dist" }) {
      for (const name of filesIn(dir)) {
        if (!/\.(html|js|css|svg|json|webmanifest)$/.test(name)) continue;
        const file = join(dir, name);
        writeFileSync(`${file}.gz`, gzipSync(readFileSync(file), { level: 9 }));
      }
    },
  },
};

export default defineConfig({
  plugins: [serviceWorker, gzipBeside],
  build: { modulePreload: { polyfill: false } },
});
