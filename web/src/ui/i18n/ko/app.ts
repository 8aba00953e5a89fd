import type { app as english } from "../en/app";

export const app: typeof english = {
  settings: { title: "설정" },
  computers: {
    title: "컴퓨터",
    one: "컴퓨터",
    online: "연결됨",
    connecting: "연결 중",
    offline: "오프라인",
    cutOff: (names) => `${names} 연결이 끊겼습니다. 다시 연결하는 중…`,
    isOffline: (name) => `${name}: 오프라인`,
    asLastSeen: "이 컴퓨터의 세션은 마지막으로 본 상태로 표시됩니다.",
    nothingKept: "아직 보여 드릴 내용이 없습니다",
    nothingKeptDetail: "컴퓨터에 연결되면 세션이 바로 나타납니다.",
    inboxEmpty: "모두 처리했습니다",
    inboxEmptyDetail: "에이전트가 승인을 요청하거나 질문하거나 도중에 멈추면 여기에 나타납니다.",
    unsent: (count) => `아직 보내지 못한 메시지 ${count}개`,
    forget: "지우기",
    confirmForget: (name) => `${name} 컴퓨터를 지울까요?`,
    forgetDetail:
      "이 기기의 접근 권한과 그 컴퓨터에서 받아 둔 내용이 모두 지워집니다. 그곳의 세션은 계속됩니다.",
    stillListed: (name) => `${name}에 연결할 수 없습니다. 그 컴퓨터에서도 이 기기를 해제하세요.`,
  },
  addComputer: {
    title: "컴퓨터 추가",
    lead: "다른 컴퓨터에서 아래 명령을 실행한 뒤, QR 코드를 스캔하거나 표시된 주소와 코드를 입력하세요.",
    address: "주소",
    submit: "컴퓨터 추가",
    confirm: "이 컴퓨터를 추가할까요?",
    confirmDetail: "이 컴퓨터의 세션과 요청이 함께 표시됩니다. 본인의 컴퓨터일 때만 추가하세요.",
    needsHttps: "사용할 수 없는 주소입니다",
    needsHttpsDetail:
      "신뢰된 인증서가 있는 https 주소여야 합니다. 그 컴퓨터에서 “longleash remote”를 실행하세요.",
    noConsent: "그 컴퓨터가 이 앱을 허용하지 않았습니다",
    noConsentDetail: (origin) =>
      `그 컴퓨터에서 지정한 앱만, 코드가 유효한 동안 연결할 수 있습니다. 그곳에서 “longleash pair --app ${origin}” 명령을 실행하고 새 코드를 사용하세요.`,
    unreachable: "그 컴퓨터가 응답하지 않습니다",
    unreachableDetail:
      "주소가 맞는지, Longleash가 실행 중인지 확인하세요. 신뢰된 인증서도 필요하며 “longleash remote”로 설정할 수 있습니다.",
    notPaired: "다른 컴퓨터의 코드이며, 아직 사용되지 않았습니다",
    notPairedDetail:
      "Longleash를 설치했다면 앱을 열어 설정의 컴퓨터 추가에서 스캔하세요. 아니라면 이 브라우저를 먼저 페어링하세요.",
  },
  scan: {
    open: "QR 코드 스캔",
    aim: "컴퓨터 화면의 코드를 카메라로 비추세요.",
    foreign: "Longleash 페어링 코드가 아닙니다.",
    alreadyAdded: (name) =>
      `이미 추가된 컴퓨터(${name})의 코드입니다. 추가할 컴퓨터에서 명령을 실행하고 그 코드를 스캔하세요.`,
    noCamera: "카메라를 사용할 수 없습니다. 브라우저 설정에서 허용하거나 코드를 입력하세요.",
  },
  setup: {
    label: "시작하기",
    steps: { install: "설치", pair: "페어링", notify: "알림" },
    install: "Longleash 설치",
    installLead: "홈 화면에서는 오프라인에서도 바로 열리고, 에이전트가 기다릴 때 알림을 받을 수 있습니다.",
    how: {
      share: "브라우저에서 공유를 누르세요",
      menu: "브라우저 메뉴를 여세요",
      add: "홈 화면에 추가를 선택하세요",
      open: "홈 화면에서 Longleash를 여세요",
    },
    codeKept: "코드는 아직 사용되지 않았습니다. 설치한 앱에서 다시 스캔하거나 입력하세요.",
    skipInstall: "브라우저에서 계속",
    notify: "에이전트가 기다리면 알려 드립니다",
    signIn: "터미널에서 아래 명령을 실행하세요. 연결된 앱이 열리고, 여기에 입력할 수 있는 코드도 표시됩니다.",
    turnOn: "알림 켜기",
    later: "나중에",
    obstacles: {
      untrusted: {
        title: "설치와 알림에는 신뢰된 주소가 필요합니다",
        detail: "컴퓨터에서 아래 명령으로 주소를 만든 뒤, 그 주소에서 다시 페어링하세요.",
      },
      notInstalled: {
        title: "알림을 받으려면 앱을 설치하세요",
        detail: "iPhone과 iPad에서는 설치한 앱만 알림을 받습니다. 앱 안에서 한 번 더 페어링하게 됩니다.",
      },
      unsupported: {
        title: "이 브라우저는 푸시 알림을 지원하지 않습니다",
        detail: "다른 브라우저를 쓰거나, config.toml에 웹훅을 설정해 ntfy 같은 앱으로 받으세요.",
      },
      denied: {
        title: "알림이 차단되어 있습니다",
        detail: "브라우저나 기기 설정에서 Longleash 알림을 허용한 뒤 돌아오세요.",
      },
    },
  },
  push: {
    title: "알림",
    on: "이 기기로 알림 받기",
    detail: "승인 요청, 질문, 작업 완료와 실패를 알립니다. 컴퓨터에서 암호화되어 전달됩니다.",
    private: "잠금 화면에서 내용 숨기기",
    privateDetail: "확인할 일이 있다는 것만 알리고 내용은 표시하지 않습니다.",
    allowButton: "허용 버튼",
    allowButtonDetail:
      "짧은 한 줄 명령의 알림에 표시됩니다. 잠겨 있어도 휴대폰을 가진 사람이 누를 수 있을지 모릅니다.",
    push: "푸시",
    webhook: "웹훅",
    test: "테스트 보내기",
    subscribing: "설정하는 중…",
    ready: "준비됨",
    failed: (cause) => `설정하지 못했습니다: ${cause}`,
    lost: (name) => `${name}에서 보내는 알림이 오지 않고 있습니다`,
    turnOff: "알림 끄기",
    accepted: "서비스가 접수했습니다. 곧 도착합니다.",
    refused: (answer) => `전달되지 않았습니다: ${answer}`,
  },
  remote: {
    temporary: "체험용 주소입니다",
    temporaryDetail:
      "다시 시작할 때마다 주소가 바뀌어 휴대폰의 설치, 페어링, 알림이 사라집니다. 계속 쓸 주소는 “longleash remote”로 만드세요.",
    untrusted:
      "이 주소에서는 휴대폰에 앱을 설치하거나 알림을 받을 수 없습니다. 컴퓨터에서 “longleash remote”를 실행하면 밖에서도 쓸 수 있는 주소가 생깁니다.",
    tunnelDown: "터널이 끊겼습니다",
    relayDown: "릴레이 주소로 연결할 수 없습니다",
    notRenewed: "인증서를 갱신하지 못했습니다",
    validUntil: (moment) => `${moment} 이후에는 휴대폰이 릴레이로 연결할 수 없습니다.`,
  },
  desktop: {
    title: "키보드 단축키",
    sessions: "세션",
    next: "다음 세션",
    previous: "이전 세션",
    oldest: "가장 오래 기다린 요청 열기",
    inbox: "받은 요청",
    reply: "메시지 쓰기",
    new: "새 세션",
    search: "검색",
    settings: "설정",
    leaveField: "입력란에서 나가기",
    noApproval: "승인에 응답하는 단축키는 없으므로, 키를 잘못 눌러도 아무것도 허용되지 않습니다.",
  },
};
