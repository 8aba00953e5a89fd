import type { en } from "./en";

export const ko: typeof en = {
  title: "프로젝트",
  lead: "프로젝트 설정으로 새 워크트리를 바로 작업할 수 있게 준비하고, 에이전트의 작업을 검사합니다.",
  none: "아직 설정한 프로젝트가 없습니다",
  noneDetail: "프로젝트의 첫 워크트리를 만들 때 설정을 추천합니다.",
  nothingSet: "설정한 항목 없음",
  missing: "폴더가 없어졌습니다",
  add: "프로젝트 추가",
  next: "다음",
  settings: "프로젝트 설정",
  copy: {
    label: "복사할 파일",
    detail:
      "git이 무시하는 파일 중 새 워크트리에 복사할 패턴을 한 줄에 하나씩 적습니다. 에이전트가 읽을 수 있습니다.",
    outside: (pattern) =>
      `${pattern} 패턴에 맞는 파일은 있을 수 없습니다. config/.env처럼 프로젝트 안의 경로를 .gitignore 형식으로 적으세요.`,
  },
  setup: { label: "준비 명령", detail: "새 워크트리에서 첫 메시지를 보내기 전에 실행합니다." },
  check: {
    label: "검사 명령",
    detail: "프로젝트가 제대로 동작하는지 확인합니다. 실패하면 반영을 멈춥니다.",
  },
  afterTurns: {
    label: "작업이 끝날 때마다 검사",
    detail: "파일이 바뀌면 에이전트가 쓴 코드를 묻지 않고 실행합니다.",
  },
  openings: {
    show: "긴 목줄의 허용 범위 넓히기",
    title: "긴 목줄에 추가로 허용",
    relative: (path) => `전체 경로가 아닙니다: ${path}. 경로는 / 또는 ~/로 시작하세요.`,
    noPort: (text) => `포트 번호가 아닙니다: ${text}. 1부터 65535까지의 숫자를 적으세요.`,
  },
  read: {
    label: "읽을 폴더",
    detail: "한 줄에 경로 하나씩 적습니다. 에이전트가 안의 내용을 모두 읽을 수 있습니다.",
  },
  write: {
    label: "쓸 폴더",
    detail: "에이전트가 안의 내용을 모두 고치고 지울 수 있으며, 되돌릴 수 없습니다.",
  },
  ports: {
    label: "로컬 포트",
    detail: "데이터베이스처럼 이 컴퓨터에서 실행 중인 서비스입니다. 샌드박스 밖에서 동작합니다.",
  },
  example: (text) => `예: ${text}`,
  useSuggested: "추천 값 채우기",
  suggested: "프로젝트 파일을 보고 추천한 값입니다. 저장하기 전에는 아무것도 실행하거나 복사하지 않습니다.",
  save: "저장",
  remove: "설정 삭제",
  confirmRemove: "이 설정을 삭제할까요?",
  removeDetail: "프로젝트 파일은 그대로 남습니다. 다음 워크트리를 만들 때 설정을 다시 추천합니다.",
  offer: {
    title: (name) => `${name} 워크트리를 설정할까요?`,
    accept: "저장하고 계속",
    decline: "설정 없이 계속",
    later: "다시 묻지 않습니다. 설정의 프로젝트에서 바꿀 수 있습니다.",
  },
};
