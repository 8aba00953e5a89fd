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

export function parentOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/status`, "utf8").match(/^PPid:\s*(\d+)/m)?.[1];
  } catch {
    // It has ended.
    return undefined;
  }
}

/** The rows of a table in /proc/net, each split into its columns. */
function socketTable(name: string) {
  const rows = readFileSync(`/proc/net/${name}`, "utf8").trim().split("\n").slice(1);
  return rows.map((row) => row.trim().split(/\s+/));
}

function openFiles(pid: string) {
  const files: string[] = [];
  try {
    for (const fd of readdirSync(`/proc/${pid}/fd`)) {
      try {
        files.push(readlinkSync(`/proc/${pid}/fd/${fd}`));
      } catch {
        // It has been closed since.
      }
    }
  } catch {
    // The process has ended.
  }
  return files;
}

/** The TCP ports and the Unix sockets on which these processes accept connections. */
export function listenersOf(pids: string[]) {
  const files = new Set(pids.flatMap(openFiles));
  const isTheirs = (inode?: string) => files.has(`socket:[${inode}]`);
  const [TCP_LISTENING, UNIX_LISTENING] = ["0A", "00010000"];
  const ports = [...socketTable("tcp"), ...socketTable("tcp6")]
    .filter((row) => row[3] === TCP_LISTENING && isTheirs(row[9]))
    .map((row) => Number.parseInt(row[1]?.split(":")[1] ?? "", 16));
  const sockets = socketTable("unix")
    .filter((row) => row[3] === UNIX_LISTENING && isTheirs(row[6]))
    .map((row) => row.slice(7).join(" "));
  return { ports, sockets };
}
