import type { en } from "./en";

export const ko: typeof en = {
  label: "보안 알림",
  dismiss: "알림 지우기",
  dismissAll: "모두 지우기",
  seeAll: (count) => `알림 ${count}개 모두 보기`,
  paired: (name) => `${name} 기기가 연결되었습니다.`,
  pairedDetail: "모르는 기기라면 해제하세요.",
  agent: (id) => `에이전트 추가 또는 변경: ${id}`,
  starts: "{program} 실행",
  server: (name) => `MCP 서버 추가 또는 변경: ${name}`,
  serverDetail: "직접 한 일이 아니라면 목록을 확인하세요.",
  tool: (server) => `${server}의 도구가 바뀌었습니다`,
  toolDetail: "수락할 때까지 {tool} 호출마다 묻습니다.",
  looser: (by) => `${by}에서 규칙을 완화했습니다`,
  removed: "삭제됨:",
  oneSession: "세션 전용",
  project: (path) => `프로젝트 설정 추가 또는 변경: ${path}`,
  projectDetail: (by) =>
    `${by}에서 바꿨습니다. 이 설정은 명령을 묻지 않고 실행하거나 샌드박스를 넓힐 수 있습니다.`,
  unfenced: (title) => `세션의 샌드박스 해제${title ? `: ${title}` : ""}`,
  unfencedDetail: (by) => `${by}에서 짧은 목줄로 바꿨습니다.`,
};
