import type { outcome as en } from "../en/outcome";

export const outcome: typeof en = {
  waiting: "승인 대기 중",
  allow: (by) => `${by}에서 허용함`,
  deny: (by) => `${by}에서 거부함`,
  policy: { allow: "규칙으로 허용함", deny: "규칙으로 거부함" },
  question: {
    allow: (by) => `${by}에서 답함`,
    deny: (by) => `${by}에서 거절함`,
    cancelled: (by) => `${by}에서 답하지 않고 닫음`,
  },
  cancelled: "요청 취소됨",
  cancelledBy: (by) => `${by}에서 취소함`,
  causes: {
    turn_cancelled: "작업과 함께 취소됨",
    turn_ended: "작업이 끝나 취소됨",
    withdrawn: "에이전트가 철회함",
    expired: "요청한 쪽이 기다리지 않아 만료됨",
    agent_exited: "에이전트가 종료되어 취소됨",
    restart: "재시작 또는 종료로 취소됨",
    inbox_full: "대기 중인 요청이 너무 많아 취소됨",
  },
  terminal: "터미널",
};
