import type { Session } from "../api/types";

/** The folder of a session's project. A worktree belongs to the project that it was made from. */
export const projectOf = ({ worktree, cwd }: Session) => worktree?.project ?? cwd;
