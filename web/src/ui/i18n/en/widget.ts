const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Strings about widgets that the app shows too, and for who started a session. `Phrase` fills in each `{name}`. */
export const widget = {
  widget: {
    fromPage: "From the page",
    errors: (count: number) => counted(count, "console error"),
    requests: (count: number) => counted(count, "failed request"),
    outside: "This is confirmed outside the page: in the app, on your phone, or with {command}.",
    reviewOutside: "Review and allow",
    consent: {
      open: "Enter a widget's code",
      lead: "Enter only a code that the widget on your own page shows. It will be able to prompt an agent and allow its edits.",
      code: "Widget code",
      submit: "Allow widget",
      done: "The widget is allowed",
      site: "Site",
      revoke: "If this isn't what you expected, revoke it in the list.",
    },
  },
  startedBy: {
    face: { editor: "Editor", mcp: "MCP client", widget: "Widget" },
    who: (face: string, name: string) => `${face} (${name})`,
    line: (starter: string) => `Started by ${starter}`,
    delegated: (name: string) => `Delegated by ${name}`,
    parent: "Parent session",
  },
};
