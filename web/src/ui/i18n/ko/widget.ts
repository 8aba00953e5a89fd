import type { widget as english } from "../en/widget";

export const widget: typeof english = {
  widget: {
    fromPage: "페이지 정보",
    errors: (count) => `콘솔 오류 ${count}개`,
    requests: (count) => `실패한 요청 ${count}개`,
    outside: "이 요청은 페이지 밖에서 허용해야 합니다. 앱이나 휴대폰, {command} 명령을 쓰세요.",
    reviewOutside: "검토하고 허용",
    consent: {
      open: "위젯 코드 입력",
      lead: "내 페이지의 위젯에 표시된 코드만 입력하세요. 그 위젯에서 에이전트에 일을 맡기고 파일 수정을 허용할 수 있게 됩니다.",
      code: "위젯 코드",
      submit: "위젯 허용",
      done: "위젯을 허용했습니다",
      site: "사이트",
      revoke: "예상과 다르면 목록에서 해제하세요.",
    },
  },
  startedBy: {
    face: { editor: "편집기", mcp: "MCP 클라이언트", widget: "위젯" },
    who: (face, name) => `${face}(${name})`,
    line: (starter) => `${starter}에서 시작함`,
    delegated: (name) => `${name}에서 위임함`,
    parent: "상위 세션",
  },
};
