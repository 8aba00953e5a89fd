import type { en } from "./en";

export const ko: typeof en = {
  hide: "숨기기",
  newConversation: "새 대화",
  cutOff: "Longleash가 응답하지 않습니다. 다시 연결하는 중…",
  notReady: "위젯을 시작할 수 없습니다",
  invitation: "페이지에서 요소를 선택하고 바꿀 내용을 적어 주세요.",
  first: "바꿀 내용을 적어 주세요",
  pick: "요소 선택",
  pickHint: "클릭해서 선택 · Shift 여러 개 · ↑ 상위 요소 · Esc 닫기",
  tooManyPicks: "한 메시지에 요소를 더 담을 수 없습니다. 먼저 하나를 빼 주세요.",
  goesWith: "메시지와 함께 보낼 내용",
  provider: "제공자",
  providers: { acp: "이 사이트에 지정한 에이전트", sdk: "claude 프로그램을 직접 실행" },
  cannotStart: "이 컴퓨터에서 시작할 수 없습니다",
  model: "모델",
  ownModel: "에이전트 기본값",
  permissionMode: "권한 모드",
  modes: {
    default: { name: "기본", effect: "규칙을 따르고, 나머지는 묻습니다" },
    plan: { name: "계획", effect: "읽기만 합니다. 수정과 명령은 거부합니다" },
    dontAsk: { name: "묻지 않기", effect: "물어봐야 하는 작업은 모두 거부합니다" },
  },
  fromNextPrompt: "다음 메시지부터 적용됩니다.",
  phone: {
    title: "휴대폰에서 이어 하기",
    qr: "이 대화의 QR 코드",
    scan: "연결해 둔 휴대폰으로 스캔하세요.",
    setUp: "터미널에서 아래 명령을 차례로 실행하세요. 컴퓨터에 접속할 주소를 만든 뒤 휴대폰을 연결합니다.",
  },
  knock: {
    title: "위젯을 허용해 주세요",
    lead: "위젯이 에이전트를 쓸 수 있도록 아래 방법 중 하나로 코드를 확인해 주세요.",
    code: "코드",
    inDev: "{command}를 실행 중인 터미널에 입력",
    byCommand: "터미널에서 다음 명령 실행",
    forgetful: "새로 고칠 때마다 새 코드가 필요합니다",
    useLocalhost:
      "브라우저가 이 주소에서 위젯의 저장소를 막고 있습니다. 페이지를 localhost로 열거나 서드 파티 쿠키를 허용하세요.",
    inApp: "Longleash 앱의 설정 → 기기에서 입력",
  },
};
