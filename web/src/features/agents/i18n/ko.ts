import type { en } from "./en";

export const ko: typeof en = {
  notInstalled: "프로그램이 설치되어 있지 않습니다",
  failedCheck: "마지막 점검을 통과하지 못했습니다",
  edit: (agent) => `${agent} 수정`,
  name: "이름",
  whenInEffect: "깨어 있는 세션에는 에이전트가 다음에 시작될 때 적용됩니다.",
  save: "저장",
  confirmChange: "저장하고 점검",
  remove: (agent) => `${agent} 삭제`,
  confirmRemove: (agent) => `${agent} 에이전트를 삭제할까요?`,
  removeDetail: "config.toml에서 지워집니다. 프로그램과 비밀 값은 컴퓨터에 그대로 남습니다.",
  sessionsStay: "세션은 지워지지 않습니다",
  sessionsStayDetail:
    "깨어 있는 세션은 절전할 때까지 계속됩니다. 그 뒤에 이어 가려면 다른 에이전트에게 넘기거나, 같은 짧은 이름으로 다시 추가하세요.",
  removeIt: "에이전트 삭제",
  cantStart: {
    command: "프로그램이 없거나 실행할 수 없습니다",
    cwd: "이 폴더에서는 시작할 수 없습니다",
    env: "필요한 비밀 값이나 환경 변수가 없습니다",
  },
};
