import type { servers as english } from "../en/servers";

export const servers: typeof english = {
  gate: {
    verb: "MCP 도구 사용",
    start: "MCP 서버 시작",
    server: "서버",
    tool: "도구",
    caller: "호출한 곳",
    noArguments: "인수 없음",
    allowAccepts: "이 호출을 허용하면 도구의 변경 내용도 함께 수락합니다.",
    noSession: "세션 밖에서 온 요청",
  },
  servers: { title: "MCP 서버" },
};
