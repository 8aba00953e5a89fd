import type { Plugin } from "vite";

export interface Options {
  /** The agent's id in Longleash. By default, the one that `longleash widget add` chooses. */
  agent?: string;
  /** The folder that the agent works in, relative to Vite's root, which is the default. */
  cwd?: string;
  /** The path of the `longleash` program, if it is not on PATH. */
  binary?: string;
}

/** Adds the Longleash widget to the dev server's pages. A build holds nothing of it. */
export default function longleash(options?: Options): Plugin;
