import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, until } from "../support/daemon";
import { test as base, expect } from "../support/fixtures";
import { freePort, need, Program } from "../support/program";
import { ask, say, script, shell } from "../support/script";

type Message = { title: string; message: string; click: string; priority?: number };
type Ntfy = { topic: string; token: string; next(click: string): Promise<Message> };

const test = base.extend<{ ntfy: Ntfy }>({
  /** The real ntfy, closed to all but one token. */
  ntfy: async ({ daemon }, use) => {
    const [address, config] = [`127.0.0.1:${await freePort()}`, join(daemon.root, "ntfy.yml")];
    const users = join(daemon.root, "ntfy-users.db");
    writeFileSync(config, `listen-http: ${address}\nauth-file: ${users}\nauth-default-access: deny-all\n`);
    const env = { HOME: daemon.root, NTFY_CONFIG_FILE: config, NTFY_PASSWORD: "made for this test" };
    const server = new Program(spawn(need("ntfy"), ["serve"], { env }));
    try {
      await until("ntfy", () => fetch(`http://${address}/v1/health`).catch(() => undefined));
      const run = (...args: string[]) => execFileSync(need("ntfy"), args, { env, encoding: "utf8" });
      run("user", "add", "--role=admin", "me");
      const token = run("token", "add", "me").match(/tk_\w+/)?.[0] ?? "";
      const topic = `http://${address}/longleash`;
      const messages = async (): Promise<Message[]> => {
        const answer = await fetch(`${topic}/json?poll=1`, { headers: { Authorization: `Bearer ${token}` } });
        return (await answer.text()).split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
      };
      const next = (end: string) =>
        until(`a message about ${end}`, async () => (await messages()).find((it) => it.click.endsWith(end)));
      await use({ topic, token, next });
    } finally {
      await server.kill("SIGTERM");
    }
  },
});

function configure(daemon: Daemon, url: string, token: string) {
  const webhook = `\n[webhook]\nurl = "${url}"\ntoken = "${token}"\nlanguage = "ko"\n`;
  appendFileSync(join(daemon.home, "config.toml"), webhook);
}

test("ntfy shows an approval and an answer in Korean, each with its link", async ({ daemon, ntfy }) => {
  configure(daemon, ntfy.topic, ntfy.token);
  const app = daemon.url.replace("127.0.0.1", "localhost");
  // ntfy takes a text of more than 4,096 bytes for a file, and refuses it.
  const answer = "결제를 고쳤습니다 🎉 ".repeat(500);
  const session = await daemon.session(script("장바구니 “합계” 🛒", ask(shell("make 배포")), say(answer)));

  const { id } = await daemon.nextApproval();
  const asked = await ntfy.next(id);
  expect(asked).toMatchObject({ message: "make 배포", click: `${app}/#open=/${session}/${id}`, priority: 4 });
  expect(asked.title).toBe("명령을 실행할까요? · 장바구니 “합계” 🛒");

  await daemon.allowNext();
  const finished = await ntfy.next(session);
  expect(finished).toMatchObject({ click: `${app}/#open=/${session}`, priority: 3 });
  expect(finished.message).toContain("결제를 고쳤습니다 🎉 결제를");
});

test("ntfy's refusal of a token is quoted", async ({ daemon, ntfy }) => {
  configure(daemon, ntfy.topic, `tk_${"a".repeat(29)}`);
  const receipt = await daemon.post("/webhook/test");
  expect(receipt).toMatchObject({ ok: false, detail: expect.stringMatching(/401.*unauthorized/) });
});
