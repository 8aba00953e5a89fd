import type { en } from "./en";

const counted = (count: number, noun: string) => `${noun} ${count.toLocaleString("ko")}개`;

export const ko: typeof en = {
  scope: "변경 사항 범위",
  wholeSession: "세션 전체",
  agentTurn: "에이전트가 스스로 한 작업",
  redoOf: (title) => `다시 적용: ${title}`,
  undoOf: (title) => `되돌림: ${title}`,
  unlisted: (listed) => `앞의 ${counted(listed, "파일")}만 표시하고 집계합니다.`,
  filter: "경로로 찾기",
  noneReported: "에이전트가 알린 수정이 없습니다",
  noneInTurn: "이 작업에서는 내용이 바뀐 파일이 없습니다. git이 무시하는 폴더 안은 확인하지 않습니다.",
  noneInSession: "이 세션에서 바뀐 파일이 여기에 표시됩니다.",
  running: "작업이 아직 진행 중이어서 더 바뀔 수 있습니다.",
  noGit: "되돌리려면 git이 필요합니다",
  noGitDetail:
    "체크포인트가 없어서 에이전트가 알린 수정만 알 수 있습니다. 명령으로 다른 파일이 바뀌었을 수 있습니다.",
  lost: "체크포인트가 남아 있지 않습니다",
  lostTurns: (count) => `체크포인트가 남아 있지 않은 ${counted(count, "작업")}는 빠져 있습니다`,
  mode: { executable: "실행 권한 추가", not_executable: "실행 권한 제거", symlink: "심볼릭 링크" },
  omittedDetail: {
    binary: "바이너리 파일은 내용을 표시할 수 없습니다.",
    too_large: "변경 내용이 너무 커서 표시할 수 없습니다. 컴퓨터에서 확인하세요.",
    ignored: "git이 무시하는 파일이어서 체크포인트에 없습니다.",
    repository: "서브모듈이거나 별도의 저장소여서 그 안의 파일은 비교하지 않습니다.",
  },
  sameLines: "바뀐 줄이 없습니다.",
  noNewline: "파일 끝에 줄바꿈 없음",
  openFile: "파일 열기",
  view: { label: "비교 대상", session: "세션", branch: "브랜치" },
  branch: {
    against: "{base} 대비 {branch}",
    uncommitted: "{branch}의 커밋하지 않은 변경 사항",
    ahead: (count) =>
      count
        ? `${counted(count, "커밋")}와 커밋하지 않은 변경을 포함합니다.`
        : "아직 커밋이 없습니다. 커밋하지 않은 변경을 포함합니다.",
    behind: (count) =>
      count
        ? `그사이 베이스 브랜치에 ${counted(count, "커밋")}가 추가되었습니다.`
        : "베이스 브랜치의 최신 커밋이 반영되어 있습니다.",
    none: "이 브랜치에서 바뀐 파일이 없습니다.",
    noBase: {
      title: "비교할 베이스 브랜치가 없습니다",
      detail: "git 저장소여야 하고, 브랜치와 베이스에 공통 커밋이 있어야 합니다.",
    },
  },
};
