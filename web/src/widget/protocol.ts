// The messages that the loader and the panel exchange by `postMessage`. The dev page's scripts can read and forge them,
// so the panel sends nothing private, and shows the user whatever it receives before sending that on.

/** `fileName` is absolute or relative to the project. Lines count from 1, and are left out if uncertain. */
export type SourceLocation = { fileName: string; lineNumber?: number; columnNumber?: number };

export type SourceComponent = { name: string; source?: SourceLocation };

/** Where an element is written in the project's source code. */
export type ElementOrigin = {
  componentName?: string;
  /** The components that rendered the element, innermost first. */
  components: SourceComponent[];
  source?: SourceLocation;
  /** A caveat about `source` for the agent, such as that the markup may be in a template file. */
  note?: string;
};

export type Picked = ElementOrigin & { tagName: string; selector: string; text: string; html: string };

export type ConsoleError = { message: string; stack?: string; count: number };

/** A `status` of 0 means that there was no response. */
export type FailedRequest = { method: string; url: string; status: number; count: number };

/** The loader has already masked secrets in these. Each list has its newest entry last. */
export type PageState = { route: string; errors: ConsoleError[]; requests: FailedRequest[] };

export type FromPage =
  /** Sent after `ready`, and whenever the page's state changes. */
  | ({ longleash: "page" } & PageState)
  | { longleash: "picked"; picked: Picked }
  /** Sent when the picker starts or stops, whether the panel or the user caused that. */
  | { longleash: "picking"; on: boolean }
  /** Sent after `ready`, and when the panel is shown or hidden. The iframe keeps running while it is hidden. */
  | { longleash: "shown"; on: boolean };

export type Activity = "none" | "working" | "waiting";

export type FromPanel =
  | { longleash: "ready" }
  /** Starts or stops the picker. `hint` is the line of help that it shows, in the user's language. */
  | { longleash: "pick"; on: boolean; hint: string }
  | { longleash: "hide" }
  /** Sets the status dot on the launcher. */
  | { longleash: "activity"; activity: Activity };
