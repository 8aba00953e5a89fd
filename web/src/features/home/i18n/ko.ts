import type { en } from "./en";

export const ko: typeof en = {
  welcome: {
    title: "자리를 비워도 괜찮습니다",
    lead: "코딩 에이전트는 이 컴퓨터에서 계속 일합니다. 휴대폰으로 지켜보고, 승인하고, 다음 일을 맡기세요.",
    terminal: "컴퓨터에서 에이전트를 시작하세요",
    terminalDetail:
      "쓰던 터미널 화면이 그대로 열리고, 대화가 여기에도 나타납니다. codex와 opencode도 됩니다.",
    demo: "데모 체험하기",
    demoDetail: "모델 없이 임시 폴더에서 정해진 대로 동작합니다",
    demoPrompt: "어떻게 동작하는지 보여 줘",
    phoneDetail: "QR 코드만 스캔하세요. 계정은 필요 없습니다.",
    ownAgent: "내 에이전트를 추가하려면 컴퓨터에서 실행하세요",
  },
};
