import { mergeTests } from "@playwright/test";
import { test as withRealAgent } from "../interop/realAgent";
import { installScriptClaude, scriptAgent } from "../support/daemon";
import { test } from "../support/widget";
import { realClaude, SCRIPTED_ACP, SCRIPTED_SDK } from "./agents";
import { type App, startApp } from "./app";
import { STACKS } from "./stacks";
import { pickAndEdit } from "./story";

const withClaude = mergeTests(test, withRealAgent);
const chosen = process.env.STACKS?.match(/\S+/g);

test.use({ config: scriptAgent(SCRIPTED_ACP.id, "--journal", `~/${SCRIPTED_ACP.journal}`) });

for (const stack of STACKS.filter(({ id }) => chosen?.includes(id) ?? true)) {
  test.describe(stack.id, () => {
    let app: App;
    test.beforeAll(async () => {
      app = await startApp(stack.id, stack.command);
    });
    test.afterAll(() => app?.close());

    for (const agent of [SCRIPTED_ACP, SCRIPTED_SDK]) {
      test(`a picked element is edited through ${agent.provider}`, async ({ widget, daemon, devProxy }) => {
        installScriptClaude(daemon);
        await pickAndEdit(stack, app, agent, { widget, daemon, devProxy });
      });
    }
    if (stack.id !== "react") return;

    for (const [provider, installed] of [
      ["ACP", "claude-acp"],
      ["SDK", "claude"],
    ] as const) {
      withClaude.describe(() => {
        withClaude.use({ installed });
        withClaude(`the real Claude edits it through ${provider}`, ({ widget, daemon, devProxy }) =>
          pickAndEdit(stack, app, realClaude(provider), { widget, daemon, devProxy }),
        );
      });
    }
  });
}
