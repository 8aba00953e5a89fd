import type { en } from "./en";

export const ko: typeof en = {
  allSessions: "모든 세션",
  oneSession: "세션 하나",
  none: "아직 요청이 없습니다",
  noneDetail: "모든 요청이 그에 답한 규칙이나 기기와 함께 여기에 표시됩니다.",
  older: "이전 기록 더 보기",
  unasked: "묻지 않고 실행함",
  unaskedDetail: "에이전트가 승인을 요청하지 않아 규칙도 기기도 관여하지 못했습니다.",
  reason: "전한 이유:",
  askedAt: (when) => `${when}에 요청`,
  filter: "표시할 기록",
  everything: "전체",
  riskyOnly: "위험한 도구 호출",
  risky: "위험",
  unavailable: "호출하지 못함",
  noneRisky: "위험한 도구 호출이 없습니다",
  noneRiskyDetail:
    "데이터를 지울 수 있거나, 내용이 바뀌었거나, 규칙으로 제한한 MCP 도구의 호출이 여기에 표시됩니다.",
  calledBy: (caller) => `${caller}에서 호출한 MCP 도구`,
};
