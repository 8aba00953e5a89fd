import type { Interface } from "./interface";

const approval = {
  shows: /Do you want to proceed\?/,
  yes: ["Enter"],
  no: ["Escape"],
  ignoresEarlyKeys: true,
};

export const claude: Interface = {
  program: "claude",
  installed: "claude",
  prepare(home, work) {
    home.write({
      ".claude.json": JSON.stringify({
        hasCompletedOnboarding: true,
        theme: "dark",
        hasSeenAutoDefaultNotice: true,
        hasSeenAutoDefaultNudge: true,
        // It remembers a key by its last 20 characters.
        customApiKeyResponses: { approved: ["dummy-key-for-the-mock".slice(-20)], rejected: [] },
        projects: { [work]: { hasTrustDialogAccepted: true } },
      }),
      ".claude/settings.json": JSON.stringify({ permissions: { defaultMode: "default" } }),
    });
  },
  settings: [".claude/settings.json", ".claude/settings.local.json"],
  ready: /─\n❯/,
  approval,
  toolApproval: approval,
  menu: { command: "/model", shows: /Select model/ },
  interrupt: ["C-c"],
  quit: "/exit",
  continueLatest: "-c",
  withPrompt: (quoted) => quoted,
};
