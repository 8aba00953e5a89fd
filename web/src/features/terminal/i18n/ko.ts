import type { en } from "./en";

export const ko: typeof en = {
  obstacles: {
    draft: {
      title: "터미널에 입력 중인 내용이 있습니다",
      detail: "그 내용을 보내거나 지우면 메시지를 전달합니다.",
    },
    dialog: {
      title: "터미널에 대화 상자가 열려 있습니다",
      detail: "응답하거나 닫으면 메시지를 전달합니다.",
    },
    suspended: {
      title: "터미널에서 에이전트가 일시 중지되었습니다",
      detail: "fg로 다시 불러오면 메시지를 전달합니다.",
    },
    starting: {
      title: "터미널이 아직 시작 중입니다",
      detail: "로그인이나 폴더 신뢰 확인을 기다리고 있을 수 있습니다.",
    },
  },
  sendAnyway: {
    open: "터미널 닫고 보내기",
    effect: "컴퓨터에 열려 있는 에이전트의 터미널을 닫고, 여기서 대화를 이어 갑니다.",
    losesDraft: "터미널에 입력 중이던 내용은 사라집니다",
    cutsTurn: "진행 중인 작업은 중단됩니다",
    confirm: "닫고 보내기",
    confirmOverDraft: "입력 내용 버리고 보내기",
  },
  closes: "에이전트의 터미널도 닫힙니다",
  closesDetail: "터미널에 입력 중이던 내용은 사라집니다.",
  stop: "터미널 닫기",
  stopDetail:
    "에이전트와 에이전트가 실행한 프로세스를 모두 끝냅니다. 입력 중이던 내용은 사라지고, 다음 메시지부터는 터미널 없이 이어 갑니다.",
  options: "터미널이 열려 있는 동안에는 모델과 모드를 터미널에서 바꿉니다.",
  wayBack:
    "컴퓨터에서 실행하세요. 지금까지의 대화가 에이전트의 터미널에 그대로 열리고, 여기서도 계속 볼 수 있습니다.",
};
