import { appendFileSync } from "node:fs";
import { get } from "node:http";
import type { Interface } from "./interface";

export const codex: Interface = {
  program: "codex",
  installed: "codex",
  prepare(home, work) {
    const settings = [
      '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"',
      "[tui]\nscreen_reader_detection_done = true\nshow_tooltips = false",
      `[projects.${JSON.stringify(work)}]\ntrust_level = "trusted"\n`,
    ];
    appendFileSync(home.path(".codex/config.toml"), settings.join("\n"));
  },
  settings: [".codex/config.toml", ".codex/hooks.json", ".codex/rules/default.rules"],
  ready: /gpt-5\.5.* · /i,
  approval: { shows: /Would you like to run the following command\?/, yes: ["y"], no: ["Escape"] },
  toolApproval: { shows: /Allow .*echo/, yes: ["Enter"], no: ["Escape"] },
  menu: { command: "/model", shows: /Select Model/ },
  interrupt: ["C-c"],
  quit: "/quit",
  continueLatest: "resume --last",
  withPrompt: (quoted) => quoted,
  admits: (port, secret) =>
    new Promise((resolve, reject) => {
      const headers = {
        Authorization: `Bearer ${secret}`,
        Connection: "Upgrade",
        Upgrade: "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": btoa("sixteen letters."),
      };
      get({ host: "127.0.0.1", port, headers, agent: false })
        .on("response", (response) => resolve(response.resume().statusCode !== 401))
        .on("upgrade", (_, socket) => resolve(Boolean(socket.destroy())))
        .on("error", reject);
    }),
};
