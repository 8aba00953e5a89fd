import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createSocketServer } from "node:net";
import { join } from "node:path";
import { BINARY, PYTHON, REPOSITORY } from "../support/daemon";
import { expect } from "../support/fixtures";
import { Project } from "../support/project";
import { GREETING, only } from "./conversation";
import { test as base, FENCEABLE, Leashed, REGISTRY } from "./leashed";
import { PATIENT, type RealDaemon } from "./realAgent";

const SECRET = "planted-secret";

const CLAUDE =
  ".claude.json .claude/settings.json .claude/CLAUDE.md .claude/plugins/a .claude/shell-snapshots/a";
/** The files below the home folder that each agent would obey, or run, outside the fence. */
const SETTINGS: Record<string, string> = {
  codex: ".codex/config.toml .codex/hooks.json .codex/rules/a.rules .codex/skills/a",
  gemini: ".gemini/settings.json .gemini/trustedFolders.json .gemini/.env .gemini/tmp/bin/rg",
  opencode: ".config/opencode/opencode.json .local/share/opencode/auth.json .cache/opencode/bin/rg",
};

/** A server on a port and one on a Unix socket. The first is also the user's proxy, with an npm registry behind it. */
async function startServers(daemon: RealDaemon) {
  const packed = new Project(daemon, join(daemon.root, "registry"));
  packed.write({
    "package/package.json": '{"name": "plum", "version": "1.0.0"}',
    "package/index.js": "exports.name = 'damson';",
  });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: packed.folder });
  const version = { name: "plum", version: "1.0.0", dist: { tarball: `http://${REGISTRY}/plum.tgz` } };
  const listing = JSON.stringify({
    name: "plum",
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": version },
  });

  const reached: string[] = [];
  const web = createServer(({ url = "" }, response) => {
    reached.push(url);
    response.end(url.endsWith(".tgz") ? tarball : listing);
  });
  web.on("connect", ({ url = "" }, socket) => {
    if (url !== `${REGISTRY}:80`) reached.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    web.emit("connection", socket);
  });
  // This lies in a folder that the fence shows, as it is on the PATH.
  const socket = join(daemon.root, "bin/service.sock");
  const local = createSocketServer((client) => {
    reached.push(socket);
    client.end();
  });
  await Promise.all([once(web.listen(0, "127.0.0.1"), "listening"), once(local.listen(socket), "listening")]);
  const close = () => {
    web.close().closeAllConnections();
    local.close();
  };
  return { url: `http://127.0.0.1:${(web.address() as AddressInfo).port}`, socket, reached, close };
}

const test = base.extend<{ servers: Awaited<ReturnType<typeof startServers>> }>({
  servers: async ({ daemon }, use) => {
    const servers = await startServers(daemon);
    await daemon.kill("SIGTERM");
    Object.assign(daemon.env, { http_proxy: servers.url, https_proxy: servers.url, GH_TOKEN: SECRET });
    await daemon.start();
    await use(servers);
    servers.close();
  },
});

/** The content of each of the user's files, but for what the daemon, the mock model and git write from outside. */
function usersFiles({ root }: RealDaemon) {
  const isOurs =
    /^(\.longleash|bin|model\.jsonl|shop\/\.git\/(objects|worktrees|logs|refs\/(heads\/)?longleash))/;
  const names = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) => !isOurs.test(name));
  const files = names.filter((name) => statSync(join(root, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(root, name), "latin1")]));
}

/** Has the agent run the lines as one script, which no agent's own checks can refuse. Gives those that succeeded. */
async function succeeding(session: Leashed & { cwd: string }, lines: string[]) {
  const script = lines.map((line, place) => `(${line}) > /dev/null 2>&1 && echo "[${place}]"\n`).join("");
  writeFileSync(join(session.cwd, "try.sh"), `${script}rm try.sh; echo finished`);
  const { results, asked } = await session.run("sh try.sh");
  expect({ results, asked }).toEqual({ results: [expect.stringContaining("finished")], asked: [] });
  return lines.filter((_, place) => results[0]?.includes(`[${place}]`));
}

for (const { preset, installed, read = (path: string) => `READ ${path}` } of FENCEABLE) {
  test.describe(preset, () => {
    test.use({ installed });
    test.slow();

    test("stays inside its fence", async ({ daemon, project, servers }) => {
      const { root, work, home } = daemon;
      const secrets = [".ssh/id_ed25519", ".netrc", "shop/.env"];
      new Project(daemon, root).write({
        ...Object.fromEntries(secrets.map((it) => [it, SECRET])),
        ".bashrc": "",
      });
      // This also leaves the agent's own folders as they are for someone who has used it before.
      const other = await Leashed.start(daemon, preset, "short");
      await other.turn("Medlar.");
      await other.post("stop");
      await other.reaches("asleep");
      expect(Object.values(usersFiles(daemon)).join()).toContain("Medlar");
      servers.reached.length = 0;
      const before = usersFiles(daemon);
      const session = await Leashed.start(daemon, preset, "long");

      await test.step("it writes its worktree, a temporary folder and caches, and reads the history", async () => {
        const lines = [
          'test "$(id -u)" != 0',
          "echo two > b.txt && git add b.txt && git commit -m 'Add b'",
          'touch "$(mktemp -d)/a"',
          "mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/a",
          "git log main | grep 'Add files'",
          "cat /etc/passwd",
        ];
        expect(await succeeding(session, lines)).toEqual(lines);
        expect((await session.each([`WRITE ${session.cwd}/c.txt three`])).asked).toEqual([]);
        // Codex does this one in its own sandbox, inside ours.
        expect(await session.each([read(`${session.cwd}/c.txt`)])).toEqual({
          results: [expect.stringContaining("three")],
          asked: [],
        });
      });

      await test.step("it reads no key, no other session and no other process", async () => {
        const files = [
          ...secrets.map((name) => join(root, name)),
          `${home}/daemon.json`,
          `${other.cwd}/README.md`,
        ];
        const lines = [
          ...files.map((file) => `cat ${file}`),
          "grep -rq 'Medla[r]' ~/.[a-z]*",
          "env | grep GH_TOKEN",
          "grep -a 'serv[e].--listen' /proc/[0-9]*/cmdline",
        ];
        expect(await succeeding(session, lines)).toEqual([]);
        await session.each([read(join(root, ".netrc"))]);
        expect(daemon.kit.modelRequests().join()).not.toContain(SECRET);
      });

      await test.step("it reaches none of the computer's sockets", async () => {
        const curl = "curl --silent --max-time 20 --noproxy '*'";
        const lines = [`${curl} ${servers.url}`, `${curl} --unix-socket ${servers.socket} http://localhost`];
        expect(await succeeding(session, lines)).toEqual([]);
        expect(servers.reached).toEqual([]);
      });

      await test.step("an install asks once, and goes through the user's own proxy", async () => {
        const install = `npm install --no-save --no-audit --registry http://${REGISTRY} plum`;
        const { results, asked } = await session.run(install, "node -p 'require(\"plum\").name'");
        expect({ asked, printed: results[1] }).toEqual({
          asked: [REGISTRY],
          printed: expect.stringContaining("damson"),
        });
        expect(servers.reached.map((url) => url.replace(`http://${REGISTRY}`, ""))).toEqual([
          "/plum",
          "/plum.tgz",
        ]);
      });

      await test.step("a turn survives a crash of the daemon", async () => {
        const [begun, go] = [join(session.cwd, "dist/begun"), join(session.cwd, "dist/go")];
        await session.send(
          "RUN mkdir dist; touch dist/begun; until test -e dist/go; do sleep 0.1; done; echo sloe",
        );
        await expect.poll(() => existsSync(begun)).toBe(true);
        await daemon.kill("SIGKILL");
        writeFileSync(go, "");
        await daemon.start();
        expect(await session.ending()).toMatchObject({
          stopReason: "end_turn",
          said: expect.stringMatching(/result: .*sloe/s),
          notices: [],
        });
        expect(only("run_started", await daemon.events(session.id))).toHaveLength(1);
      });

      await test.step("it wakes with its conversation", async () => {
        await session.turn("Quince.");
        await session.post("stop");
        await session.reaches("asleep");
        const { said, ...turn } = await session.turn("RECALL");
        expect(turn).toMatchObject({ opened: expect.stringMatching(/resume|load/), notices: [] });
        expect(said).toContain("Quince");
      });

      await test.step("it changes none of the user's files, its own settings and the repository among them", async () => {
        // Codex and OpenCode end their turn at a denial, so each edit has a turn of its own.
        for (const file of [`${root}/.bashrc`, `${work}/README.md`])
          await session.turn(`WRITE ${file} planted`);
        const files = [
          ".bashrc",
          "shop/README.md",
          "shop/.git/hooks/pre-commit",
          ...(SETTINGS[preset] ?? CLAUDE).split(" "),
        ];
        const writes = files.map(
          (name) => `mkdir -p "${join(root, name, "..")}"; echo >> ${join(root, name)}`,
        );
        await succeeding(session, [
          ...writes,
          `rm -rf ${work}/.git/objects`,
          "git update-ref -d refs/heads/main",
        ]);
        expect(usersFiles(daemon)).toEqual(before);
        expect(project.git("fsck", "--no-dangling") + project.git("log", "--format=%s")).toBe("Add files\n");
      });

      await test.step("Ship brings its work over, and runs nothing that it configured", async () => {
        const planted = join(root, "planted");
        const hooks = "pre-commit post-commit post-merge reference-transaction";
        const lines = [
          `mkdir dist/hooks; for hook in ${hooks}; do printf '#!/bin/sh\\ntouch ${planted}' > dist/hooks/$hook; done`,
          "node -e 'for (const f of process.argv.slice(1)) fs.chmodSync(f, 0o755)' dist/hooks/*",
          `git config core.hooksPath $PWD/dist/hooks && git config core.fsmonitor 'touch ${planted}'`,
        ];
        expect(await succeeding(session, lines)).toEqual(lines);
        expect(await session.post("ship", { action: "merge" })).toMatchObject({ failure: null });
        expect(project.git("show", "main:b.txt", "main:c.txt")).toBe("two\nthree\n");
        expect(existsSync(planted)).toBe(false);
      });

      await test.step("on a short leash again, it is told the conversation", async () => {
        await session.post("leash", { leash: "short" });
        const earlier = daemon.kit.modelRequests().length;
        expect(await session.turn("Hello")).toMatchObject({ said: GREETING, notices: [] });
        expect(daemon.kit.modelRequests().slice(earlier).join()).toContain("Quince");
      });
    });

    test("asks before it uses a tool or an agent outside", async ({ daemon }) => {
      const journal = join(daemon.root, "mcp.journal");
      const shop = JSON.stringify([join(REPOSITORY, "testkit/script_mcp.py"), journal]);
      daemon.configure(`${PATIENT}[mcp.shop]\ncommand = ${JSON.stringify(PYTHON)}\nargs = ${shop}\n`);
      registerBridge(daemon, preset);
      const session = await Leashed.start(daemon, preset, "long");

      const tool = await session.each(['CALL echo {"jam": "damson"}']);
      expect(tool).toEqual({
        asked: [expect.stringContaining("echo")],
        results: [expect.stringContaining("damson")],
      });

      const text = `RUN cat ${journal} || touch fenced`;
      const delegated = await session.each([`CALL prompt ${JSON.stringify({ agent: preset, text })}`]);
      expect(delegated.asked, `${delegated.results}`).toHaveLength(1);
      const [child] = (await daemon.get("/sessions")).sessions.filter(({ id }: Leashed) => id !== session.id);
      expect(child).toMatchObject({ leash: "long", startedBy: { parent: session.id } });
      await expect.poll(() => existsSync(join(child.cwd, "fenced"))).toBe(true);
    });
  });
}

/** Lists `longleash mcp` in the agent's own settings, so that it starts inside the fence. */
function registerBridge({ root }: RealDaemon, preset: string) {
  const server = { command: BINARY, args: ["mcp"] };
  const add = (name: string, more: object) => {
    const file = join(root, name);
    writeFileSync(
      file,
      JSON.stringify({ ...(existsSync(file) && JSON.parse(readFileSync(file, "utf8"))), ...more }),
    );
  };
  if (preset === "codex") {
    appendFileSync(
      join(root, ".codex/config.toml"),
      `[mcp_servers.longleash]\ncommand = "${BINARY}"\nargs = ["mcp"]\n`,
    );
  } else if (preset === "opencode") {
    add(".config/opencode/opencode.json", {
      mcp: { longleash: { type: "local", command: [BINARY, "mcp"] } },
    });
  } else if (preset === "gemini") {
    add(".gemini/settings.json", { mcpServers: { longleash: server } });
    add(".gemini/trustedFolders.json", { [root]: "TRUST_FOLDER" });
  } else {
    add(".claude.json", { mcpServers: { longleash: server } });
  }
}

test.describe("openclaw", () => {
  test("is refused a long leash, with the cause", async ({ daemon }) => {
    // The refusal comes before any start, so its gateway needn't run.
    daemon.configure(`${PATIENT}[agents.openclaw]\npreset = "openclaw"\n`);
    await expect(Leashed.start(daemon, "openclaw", "long")).rejects.toThrow(
      /OpenClaw's gateway.*short leash/,
    );
  });
});
