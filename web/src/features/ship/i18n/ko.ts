import type { en } from "./en";

const failures: typeof en.failures = {
  turn_running: {
    title: "에이전트가 아직 작업 중입니다",
    detail: "작업이 끝나기를 기다리거나 취소하세요. 방금 끝났다면 새 변경을 먼저 확인하세요.",
  },
  nothing_to_ship: {
    title: "반영할 내용이 없습니다",
    detail: "선택한 파일도, 반영을 기다리는 커밋도 없습니다.",
  },
  check_failed: {
    title: "검사를 통과하지 못했습니다",
    detail: "아무것도 반영하지 않았습니다.",
  },
  secret_files: {
    title: "비밀 정보로 보이는 파일이 있습니다",
    detail: "커밋에 다음 파일이 들어 있습니다. 반영하면 저장소 기록에 계속 남습니다.",
  },
  conflict: {
    title: "베이스 브랜치와 충돌합니다",
    detail: "다음 파일이 {base}에서도 바뀌었습니다. 베이스 브랜치는 그대로입니다.",
  },
  unfinished: {
    title: "끝나지 않은 병합이나 리베이스가 있습니다",
    detail: "세션의 폴더에서 먼저 마무리하거나 중단해야 합니다.",
  },
  hook_refused: {
    title: "git 훅이 거부했습니다",
    detail: "훅의 출력은 다음과 같습니다.",
  },
  submodule_unpushed: {
    title: "푸시하지 않은 서브모듈 커밋이 있습니다",
    detail: "이대로는 다른 곳에서 체크아웃할 수 없습니다. 다음 서브모듈을 먼저 푸시하세요.",
  },
  overlap: {
    title: "커밋하지 않은 내 변경과 겹칩니다",
    detail:
      "{base} 브랜치를 체크아웃한 폴더에서 다음 파일이 수정된 상태입니다. 먼저 커밋하거나, 스태시하거나, 옮기세요.",
  },
  base_busy: {
    title: "베이스 브랜치를 사용 중입니다",
    detail: "{base}에서 병합, 리베이스 또는 bisect가 진행 중입니다. 컴퓨터에서 마무리하거나 중단하세요.",
  },
  base_fenced: {
    title: "베이스 브랜치를 긴 목줄 세션이 쓰고 있습니다",
    detail: "{base} 브랜치를 쓰는 세션을 짧은 목줄로 바꾸거나, 그 세션의 에이전트에게 병합을 맡기세요.",
  },
  base_moving: {
    title: "베이스 브랜치가 계속 바뀝니다",
    detail: "병합하는 동안 {base}에 새 커밋이 계속 들어왔습니다. 그쪽 작업이 멈추면 다시 시도하세요.",
  },
  base_behind: {
    title: "베이스 브랜치가 원격과 갈라졌습니다",
    detail: "로컬 {base}에 없는 원격 커밋이 이 작업에 들어 있습니다. 베이스 브랜치를 먼저 최신으로 맞추세요.",
  },
  no_base: {
    title: "반영할 브랜치가 없습니다",
    detail: "작업 중인 브랜치가 아닌 다른 브랜치를 베이스로 고르세요.",
  },
  detached: {
    title: "브랜치에 있지 않습니다",
    detail: "HEAD가 분리된 상태입니다. 먼저 브랜치를 만드세요.",
  },
  no_identity: {
    title: "git에 사용자 정보가 없습니다",
    detail: "커밋하려면 이름과 이메일 주소가 필요합니다.",
  },
  signing_failed: {
    title: "커밋에 서명하지 못했습니다",
    detail: "Longleash는 암호를 입력할 수 없습니다. 컴퓨터에서 서명 키의 잠금을 푸세요.",
  },
  sign_in_needed: {
    title: "로그인이 필요합니다",
    detail: "Longleash는 비밀번호를 입력할 수 없습니다. 컴퓨터에서 {remote}에 로그인하세요.",
  },
  no_remote: {
    title: "원격 저장소가 없습니다",
    detail: "푸시할 곳이 없습니다.",
  },
  push_rejected: {
    title: "푸시가 거부되었습니다",
    detail: "{remote}에서 브랜치를 받지 않았습니다. Longleash는 강제 푸시를 하지 않습니다.",
  },
  no_gh: {
    title: "GitHub CLI(gh)가 없습니다",
    detail: "PR을 열려면 gh가 필요합니다. 컴퓨터에 설치하고 로그인하세요.",
  },
  pull_request_failed: {
    title: "PR을 열지 못했습니다",
    detail: "gh의 출력은 다음과 같습니다.",
  },
  old_git: {
    title: "git 버전이 낮아 병합할 수 없습니다",
    detail: "병합에는 git 2.38 이상이 필요합니다. 커밋과 푸시는 할 수 있습니다.",
  },
  busy: {
    title: "다른 세션을 반영하는 중입니다",
    detail: "같은 저장소에서 진행 중입니다. 끝난 뒤 다시 시도하세요.",
  },
  timed_out: {
    title: "시간이 초과되었습니다",
    detail: "git, 훅 또는 네트워크가 제시간에 끝나지 않아 중단했습니다.",
  },
  interrupted: {
    title: "도중에 중단되었습니다",
    detail: "끝나기 전에 Longleash가 종료되었습니다. 다시 시도해도 두 번 반영되지 않습니다.",
  },
  git_failed: {
    title: "git 명령이 실패했습니다",
    detail: "git의 출력은 다음과 같습니다.",
  },
};

export const ko: typeof en = {
  title: "반영",
  finish: "마무리",
  compare: "비교",
  compared: "비교 중",
  details: "자세히",
  route: "{branch} → {base}",
  onBranch: "{branch} 브랜치",
  commits: (count) => `커밋 ${count.toLocaleString("ko")}개`,
  message: "커밋 메시지",
  selected: (selected, all) =>
    `파일 ${all.toLocaleString("ko")}개${selected === all ? "" : ` 중 ${selected.toLocaleString("ko")}개`} 커밋`,
  manyFiles: (listed) => `파일이 ${listed.toLocaleString("ko")}개를 넘어 고를 수 없음`,
  cautions: {
    secret: "비밀 정보로 보입니다.",
    repository: "별도의 저장소여서 커밋할 수 없습니다.",
    submodule: "서브모듈이 가리키는 커밋이 바뀝니다.",
  },
  checksFirst: "프로젝트 검사를 먼저 실행",
  squashed: "커밋 하나로 합쳐서 병합",
  unsquashed: "커밋을 그대로 두고 병합",
  squash: "스쿼시",
  squashDetail: "베이스 브랜치에 이 메시지로 커밋 하나만 남깁니다.",
  base: "베이스 브랜치",
  guessedBase: "베이스 브랜치(추정한 값이니 확인하세요)",
  actions: { commit: "커밋", merge: "병합", push: "푸시", pull_request: "PR 열기" },
  update: "PR 업데이트",
  anyway: {
    commit: "그래도 커밋",
    merge: "그래도 병합",
    push: "그래도 푸시",
    pull_request: "그래도 PR 열기",
  },
  running: {
    commit: "커밋하는 중…",
    merge: "병합하는 중…",
    push: "푸시하는 중…",
    pull_request: "푸시하는 중…",
  },
  checking: "검사를 기다리는 중…",
  stopCheck: "검사 중지",
  goesOn: "앱을 닫아도 계속 진행됩니다.",
  lost: "컴퓨터가 응답하지 않습니다",
  lostDetail: "이미 진행되었을 수 있습니다. 다시 시도하면 결과를 확인하며, 두 번 반영되지 않습니다.",
  done: {
    commit: "커밋함 {commit}",
    merge: "{base}에 병합함",
    push: "{remote}에 푸시함",
    pull_request: "PR에 푸시함",
  },
  failed: {
    commit: "커밋하지 못함",
    merge: "병합하지 못함",
    push: "푸시하지 못함",
    pull_request: "PR에 반영하지 못함",
  },
  pullRequest: {
    open: (number) => `PR #${number} 열림`,
    merged: (number) => `PR #${number} 병합됨`,
    closed: (number) => `PR #${number} 닫힘`,
  },
  failures,
  run: "컴퓨터에서 다음 명령을 실행한 뒤 다시 시도하세요.",
  resolve: "에이전트에 충돌 해결 맡기기",
  fix: "에이전트에 해결 맡기기",
  merged: "이 작업은 모두 {base}에 반영되었습니다",
  cleanUp: "정리",
  cleanUpDetail: "정리하면 워크트리와 {branch} 브랜치를 제거하고 세션을 보관합니다.",
  cleanedUp: "워크트리를 제거하고 세션을 보관했습니다.",
};
