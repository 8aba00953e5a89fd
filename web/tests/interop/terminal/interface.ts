import type { Project } from "../../support/project";
import type { Installed } from "../kit";
import type { Key } from "./tmux";

/** A dialog in which the interface asks for permission. */
export interface PermissionDialog {
  shows: RegExp;
  yes: Key[];
  no: Key[];
  /** Whether it ignores keys for a moment after it opens, so that they may have to be pressed again. */
  ignoresEarlyKeys?: boolean;
}

/** What the shared spec must know of one agent's own terminal interface. */
export interface Interface {
  /** The program, which is also the name of our command for it. */
  program: string;
  installed: Installed;
  /** Makes the home look as if its user had been through the first run, and had trusted the folder `work`. */
  prepare(home: Project, work: string): void;
  /** The user's own settings files, under the home. They must stay as they are, or stay absent. */
  settings: string[];
  /** The screen once it takes a prompt. */
  ready: RegExp;
  /** The dialog for a command. */
  approval: PermissionDialog;
  /** The dialog for a tool from our MCP list. */
  toolApproval: PermissionDialog;
  /** A slash command that opens a harmless dialog, which Escape closes. */
  menu: { command: string; shows: RegExp };
  /** The keys that interrupt a turn. */
  interrupt: Key[];
  /** The slash command that ends the program. */
  quit: string;
  /** The arguments that continue the latest conversation. */
  continueLatest: string;
  /** The arguments that begin with a prompt, which is already quoted for the shell. */
  withPrompt(quoted: string): string;
  /** Whether a server that we start for it lets in someone who has `secret`. Leave it out if none has a TCP port. */
  admits?(port: number, secret: string): Promise<boolean>;
}
