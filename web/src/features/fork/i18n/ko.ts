import type { en } from "./en";

export const ko: typeof en = {
  memory: {
    exact: "에이전트가 대화를 그대로 복사해서 이어 갑니다.",
    briefing: "에이전트가 여기까지의 대화 기록을 받습니다. 생각과 도구 출력은 빠집니다.",
    none: "에이전트가 새 대화를 시작합니다.",
  },
  fork: {
    title: "분기",
    lead: "이 작업이 끝난 시점에서 새 세션을 시작합니다. 지금 세션은 그대로 남습니다.",
    worktree: "그때의 파일이 담긴 전용 워크트리",
    worktreeDetail: "git이 무시하는 파일은 복사하지 않습니다.",
    willShare: "두 세션이 한 폴더에서, 지금 상태의 파일로 작업합니다.",
    noGit: "이 폴더는 git 저장소가 아닙니다",
    confirm: "세션 분기",
    done: (title) => (title ? `“${title}”에서 분기함` : "다른 세션에서 분기함"),
    hasWorktree: "그때의 파일이 담긴 전용 워크트리에서 시작했습니다.",
    shares: "원래 세션과 폴더를 같이 쓰므로 파일은 되돌리지 않았습니다.",
    earlier: "이전 대화",
    parent: "원래 세션 열기",
  },
  rewind: {
    prompt: "메시지",
    running: "작업이 진행 중입니다",
    runningDetail: "작업을 취소하면 무엇을 되돌릴지 볼 수 있습니다.",
    cancel: "작업 취소",
    abandons: (turns) =>
      turns === 1
        ? "이 작업은 대화에서 빠지며, 기록은 계속 읽을 수 있습니다."
        : `이 작업과 그 뒤의 작업 ${turns - 1}개는 대화에서 빠지며, 기록은 계속 읽을 수 있습니다.`,
    restarts: "에이전트를 다시 시작하므로, 실행해 둔 명령은 종료됩니다.",
    holdsQueue: "대기 중인 메시지는 다시 진행할 때까지 보류됩니다.",
    files: "다음 변경을 되돌립니다. 나중에 취소할 수 있습니다.",
    noFiles: "다음 변경은 되돌릴 수 없습니다.",
    stay: (turns) => `작업 ${turns}개의 변경은 되돌릴 수 없습니다`,
    stayDetail: "되돌리려면 git 저장소여야 하고, 작업 전후의 체크포인트가 있어야 합니다.",
    confirm: (files) => (files ? `파일 ${files}개 되돌리고 다시 보내기` : "다시 보내기"),
    done: (by) => `${by}에서 되감음`,
  },
};
