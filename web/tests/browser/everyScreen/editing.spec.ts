import { en as agentsEn } from "../../../src/features/agents/i18n/en";
import { ko as agentsKo } from "../../../src/features/agents/i18n/ko";
import { en as secretsEn } from "../../../src/features/secrets/i18n/en";
import { ko as secretsKo } from "../../../src/features/secrets/i18n/ko";
import { en as serversEn } from "../../../src/features/servers/i18n/en";
import { ko as serversKo } from "../../../src/features/servers/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, agents: agentsEn, servers: serversEn, secrets: secretsEn, locale: "en-US", colorScheme: "light" },
  { t: ko, agents: agentsKo, servers: serversKo, secrets: secretsKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, agents, servers, secrets, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("editing an agent, a server and a secret", async ({ page, phone, daemon }) => {
      test.slow();
      const app = new Inspector(page, t, daemon.url);
      const [name, secret] = [long("name").slice(0, 60), long("secret").slice(0, 60)];
      const start = `command = "${long("program")}"\nenv.KEY.secret = "${secret}"\n`;
      daemon.configure(`[agents.${name}]\n${start}[mcp.${name}]\n${start}tools.${long("tool")} = "ask"\n`);
      await daemon.request("PUT", `/secrets/${secret}`, { value: "value" });
      await phone.open();

      await app.visit("/agents", agents.notInstalled);
      await app.peek(agents.remove(name), agents.sessionsStay);
      await app.open(agents.edit(name), agents.whenInEffect);
      await phone.sheet.getByRole("textbox", { name: t.addAgent.line }).fill(long("other"));
      await app.peek(t.addAgent.review, secrets.sent);

      await app.visit("/servers", app.button(servers.editServer.open));
      await app.open(servers.editServer.open, servers.toolRules.detail);
      await page.getByLabel(servers.addServer.target).fill(long("other"));
      await app.peek(t.approval.review, secrets.sent);

      await app.open(secrets.title, secret);
      await app.open(secrets.change(secret), secrets.newValue);
      await app.press(t.close);
      await app.open(secrets.remove(secret), secrets.removeDetail);
    });
  });
}
