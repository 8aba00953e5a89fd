// What the page's script and the panel's frame tell each other by `postMessage`. The page's own scripts can read and
// forge all of it, so the panel sends nothing private, and takes what it gets as data that the user sees first.

/** `fileName` is absolute, or relative to the project. A line counts from 1, and is never a guess. */
export type SourceLocation = { fileName: string; lineNumber?: number; columnNumber?: number };

export type SourceComponent = { name: string; source?: SourceLocation };

/** Where an element was written. */
export type ElementOrigin = {
  componentName?: string;
  /** The innermost first. */
  components: SourceComponent[];
  source?: SourceLocation;
  /** What the agent should know about `source`, such as that the markup may be in a template file. */
  note?: string;
};

export type Picked = ElementOrigin & { tagName: string; selector: string; text: string; html: string };

export type ConsoleError = { message: string; stack?: string; count: number };

/** A `status` of 0 means that no answer came. */
export type FailedRequest = { method: string; url: string; status: number; count: number };

/** Secrets are already masked. The newest entry of a list is its last. */
export type PageState = { route: string; errors: ConsoleError[]; requests: FailedRequest[] };

export type FromPage =
  /** After `ready`, and whenever it changes. */
  | ({ longleash: "page" } & PageState)
  | { longleash: "picked"; picked: Picked }
  /** The picker started or ended, whoever asked for that. */
  | { longleash: "picking"; on: boolean }
  /** The panel came into view or left it; also after `ready`. Its frame lives on while it is hidden. */
  | { longleash: "shown"; on: boolean };

export type Activity = "none" | "working" | "waiting";

export type FromPanel =
  | { longleash: "ready" }
  /** `hint` is the picker's one line of help, in the user's language. */
  | { longleash: "pick"; on: boolean; hint: string }
  | { longleash: "hide" }
  /** For the launcher's dot. */
  | { longleash: "activity"; activity: Activity };
