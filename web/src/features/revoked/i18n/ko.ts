import type { en } from "./en";

export const ko: typeof en = {
  nothingUnsent: "다시 연결하려면 새 코드가 필요합니다.",
  unsent:
    "보내지 못한 내용은 남아 있습니다. 다시 연결하면 원래 세션으로 돌아가며, 직접 보내기 전에는 전송되지 않습니다.",
  pairAgain: "다시 연결하기",
  dismiss: "닫기",
};
