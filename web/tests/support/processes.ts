import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** The command line of every process, one a line. A small Linux has no `ps`, and macOS has no /proc. */
export function allCommandLines() {
  if (process.platform !== "linux") return execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" });
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.map(commandLineOf).join("\n");
}

function commandLineOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  } catch {
    // The process ended after it was listed.
    return "";
  }
}
