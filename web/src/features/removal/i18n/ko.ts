import type { en } from "./en";

const counted = (count: number, noun: string) => `${noun} ${count.toLocaleString("ko")}개`;

export const ko: typeof en = {
  session: {
    action: "세션 삭제",
    confirm: "이 세션을 삭제할까요?",
    detail:
      "에이전트를 종료하고 대화 기록, 승인 기록, 규칙, 체크포인트를 모든 기기에서 영구히 지웁니다. 프로젝트의 파일과 분기한 세션은 그대로 둡니다.",
    keep: "워크트리는 남기고 삭제",
  },
  worktree: {
    action: "워크트리 제거",
    confirm: "이 워크트리를 제거할까요?",
    detail: "에이전트를 종료합니다. 대화 기록은 남고, 다음 메시지부터는 프로젝트 폴더에서 이어서 작업합니다.",
    keep: "워크트리 남기기",
  },
  halted:
    "에이전트를 중지합니다. 대화 기록은 남지만, 이어 가려면 새 워크트리로 옮기거나 짧은 목줄로 바꿔야 합니다.",
  goes: "워크트리 폴더와 {branch} 브랜치를 제거합니다.",
  ignored: "git이 무시하는 다음과 같은 파일도 함께 지워집니다.",
  loseWork: "병합하지 않은 작업을 버릴까요?",
  lost: "다음 내용이 영구히 사라집니다",
  uncommitted: (count) => `커밋하지 않은 ${counted(count, "파일")}`,
  unmerged: (count) => `다른 브랜치에 없는 ${counted(count, "커밋")}`,
  repository: (path) => `저장소 ${path}`,
  unknown: "이 워크트리에 무엇이 있는지 알 수 없습니다",
  unknownDetail:
    "프로젝트가 옮겨졌을 수 있습니다. 작업을 남기려면 세션의 폴더를 프로젝트의 새 위치로 바꾸세요.",
  discard: "네, 이 작업을 버립니다",
};
