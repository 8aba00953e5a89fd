import { existsSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Daemon } from "./daemon";
import type { Project } from "./project";
import { initForShipping } from "./shipping";

const MANIFEST = { name: "shop", type: "module", dependencies: { money: "file:money" } };
const LOCK = {
  lockfileVersion: 3,
  packages: { "": MANIFEST, money: {}, "node_modules/money": { resolved: "money", link: true } },
};

/** `body` is that of the function. */
export const totalJs = (body: string) =>
  `import { round } from "money";\n\nexport function total(lines, rate) {\n${body}\n}\n`;

const testJs = (advice: string) => `import { total } from "./total.js";

process.loadEnvFile();
const cents = total([33, 33, 33], Number(process.env.TAX_RATE));
if (cents === 118) console.log("1 test passed");
else {
  console.log(\`FAIL rounds only once\\n  expected 118, got \${cents}\`);
  console.log(${JSON.stringify(advice)});
  process.exit(1);
}
`;

/**
 * Makes a small npm project whose test needs both `node_modules` and an ignored `.env`, and puts Node and npm on
 * the daemon's PATH. It installs with no network. A failing test prints `advice`.
 */
export function initNpmProject(daemon: Daemon, project: Project, advice = "") {
  const npm = realpathSync(join(dirname(process.execPath), "npm"));
  for (const [name, path] of Object.entries({ node: process.execPath, npm, sh: "/bin/sh" })) {
    const link = join(daemon.root, "bin", name);
    if (!existsSync(link)) symlinkSync(path, link);
  }
  writeFileSync(
    join(daemon.root, ".npmrc"),
    "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
  );
  initForShipping(project, {
    ".gitignore": ".env\nnode_modules/\n",
    "package.json": JSON.stringify({ ...MANIFEST, scripts: { test: "node test.js" } }),
    "package-lock.json": JSON.stringify(LOCK),
    "money/package.json": JSON.stringify({ type: "module", main: "index.js" }),
    "money/index.js": "export const round = Math.round;\n",
    "total.js": totalJs(
      "  let sum = 0;\n  for (const cents of lines)\n    sum += round(cents * rate);\n  return sum;",
    ),
    "test.js": testJs(advice),
  });
  project.write({ ".env": "TAX_RATE=1.19\n" });
}
