export const en = {
  welcome: {
    title: "Leave your desk",
    lead: "Your coding agents keep working on this computer. Watch them, approve what they ask and follow up from your phone.",
    terminal: "Start your agent on the computer",
    terminalDetail:
      "Its usual terminal opens, and the conversation appears here. This also works with codex and opencode.",
    demo: "Try the demo",
    demoDetail: "A scripted agent with no model, in a scratch folder",
    demoPrompt: "Show me how this works",
    phoneDetail: "Scan a QR code. There is no account to make.",
    ownAgent: "Add your own agent, on the computer",
  },
};
