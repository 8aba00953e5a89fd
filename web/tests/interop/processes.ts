import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** The command line, by pid, of each process that works under `root` or has it in its environment. */
export function processesUnder(root: string) {
  const found = new Map<string, string>();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8").replaceAll("\0", " ").trim();
    try {
      // Only the tests' own processes share their network namespace.
      if (readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync("/proc/self/ns/net")) continue;
      if (readlinkSync(`/proc/${pid}/cwd`).startsWith(root) || read("environ").includes(root)) {
        found.set(pid, read("cmdline"));
      }
    } catch {
      // It has ended, or is another user's.
    }
  }
  return found;
}
