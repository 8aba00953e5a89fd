const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Strings for the widget's panel, and for who started a session. `Phrase` fills in each `{name}`. */
export const widget = {
  widget: {
    hide: "Hide",
    newConversation: "New conversation",
    cutOff: "Longleash isn't answering. Reconnecting…",
    notReady: "The widget can't start",
    invitation: "Pick something on the page, and say what to change.",
    first: "Say what to change",
    pick: "Pick",
    pickHint: "Click to pick · Shift for several · ↑ parent · Esc",
    tooManyPicks: "One message can't carry more picks. Remove one first.",
    goesWith: "Sent with your message",
    fromPage: "From the page",
    errors: (count: number) => counted(count, "console error"),
    requests: (count: number) => counted(count, "failed request"),
    outside: "This is confirmed outside the page: in the app, on your phone, or with {command}.",
    reviewOutside: "Review and allow",
    provider: "Provider",
    providers: {
      acp: "The agent that this site was set up with",
      sdk: "Runs the claude program directly",
    },
    cannotStart: "Can't start on this computer",
    model: "Model",
    ownModel: "The agent's own choice",
    permissionMode: "Permission mode",
    modes: {
      default: { name: "Default", effect: "Follows your rules, and asks about the rest" },
      plan: { name: "Plan", effect: "Only reads. Edits and commands are denied" },
      dontAsk: { name: "Don't ask", effect: "Denies whatever it would have asked about" },
    },
    fromNextPrompt: "These hold from your next message.",
    phone: {
      title: "Continue on the phone",
      qr: "QR code of this conversation",
      scan: "Scan it with a paired phone.",
      setUp:
        "Run these in a terminal. The first gives the computer an address, and the second pairs the phone.",
    },
    knock: {
      title: "Allow this widget",
      lead: "To let it use your agent, confirm this code in any one of these ways.",
      code: "Code",
      inDev: "Type it in the terminal that runs {command}",
      byCommand: "Run this in a terminal",
      forgetful: "Each reload will need a new code",
      useLocalhost:
        "The browser lets the widget store nothing here. Open the page at localhost, or allow third-party cookies for it.",
      inApp: "Enter it in the Longleash app, under Settings → Devices",
    },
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
