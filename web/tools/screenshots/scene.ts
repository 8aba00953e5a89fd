import { join } from "node:path";
import type { Daemon } from "../../tests/support/daemon";
import { Project } from "../../tests/support/project";
import { ask, edit, hang, type Step, say, shell, text, update } from "../../tests/support/script";
import { Actor } from "../actor";
import { FIXED_TEST, FIXED_TOTAL, LIMITED_LOGIN, LOGIN, TEST, TOTAL } from "./shop";

export type Language = "en" | "ko";

const WORDS = {
  en: {
    total: "Fix the cart total",
    cause: "`total()` rounds the tax on **each line**, so a cart of small items drifts.",
    fixed:
      "Fixed: it now sums whole cents and rounds once.\n\n- Added a test for three 33¢ items\n- All 48 tests pass",
    login: "Rate-limit the login",
    limit: "I'll refuse a sixth wrong password for the same address.",
    migrate: "Add an index for order search",
    docs: "Update the API docs for v2",
  },
  ko: {
    total: "장바구니 합계 오차 고치기",
    cause: "`total()`이 **항목마다** 세금을 반올림해서 오차가 쌓입니다.",
    fixed:
      "이제 모두 더한 뒤 한 번만 반올림합니다.\n\n- 33센트 상품 세 개로 테스트 추가\n- 테스트 48개 모두 통과",
    login: "로그인 시도 횟수 제한하기",
    limit: "같은 주소로 여섯 번째 틀리면 거부하겠습니다.",
    migrate: "주문 검색용 인덱스 추가",
    docs: "v2 API 문서 갱신",
  },
};

const did = (call: { title: string } & Record<string, unknown>) =>
  update("tool_call", { toolCallId: call.title, status: "completed", ...call });

const read = (project: Project, name: string) =>
  did({ kind: "read", title: `Read ${name}`, locations: [{ path: project.path(name) }] });

export function change(project: Project, name: string, before: string, after: string): Step[] {
  const path = project.path(name);
  return [
    ["sh", `cat > '${path}' <<'END'\n${after}END`],
    did({ ...edit(path, before, after), title: `Edit ${name}`, locations: [{ path }] }),
  ];
}

/** An afternoon's work: one session is done, one runs, and two wait for an answer. */
export async function stage(daemon: Daemon, language: Language) {
  const words = WORDS[language];
  const actor = new Actor(daemon, { claude: "Claude Code", codex: "Codex", opencode: "OpenCode" });
  const shop = new Project(daemon);
  shop.init({ "src/total.ts": TOTAL, "src/total.test.ts": TEST, "src/login.ts": LOGIN });
  const api = new Project(daemon, join(daemon.root, "orders-api"));
  api.write({ "README.md": "# Orders\n" });

  const finished = await daemon.session(undefined, "claude");
  await actor.play(finished, words.total, [
    read(shop, "src/total.ts"),
    say(words.cause),
    ...change(shop, "src/total.ts", TOTAL, FIXED_TOTAL),
    ...change(shop, "src/total.test.ts", TEST, FIXED_TEST),
    did({ ...shell("npm test"), content: [{ type: "content", content: text("48 passed") }] }),
    say(words.fixed),
    update("usage_update", { used: 31_000, size: 200_000 }),
  ]);

  const running = await daemon.session(undefined, "opencode", api.folder);
  await actor.begin(running, words.docs, [read(api, "docs/orders.md"), hang]);

  const editing = await daemon.session(undefined, "claude");
  await actor.begin(editing, words.login, [
    read(shop, "src/login.ts"),
    say(words.limit),
    ask({ ...edit(shop.path("src/login.ts"), LOGIN, LIMITED_LOGIN), title: "Edit src/login.ts" }),
  ]);
  await daemon.reaches(editing, "waiting");

  const migrating = await daemon.session(undefined, "codex", api.folder);
  await actor.begin(migrating, words.migrate, [ask(shell("npm run migrate"))]);
  return { finished, editing };
}
