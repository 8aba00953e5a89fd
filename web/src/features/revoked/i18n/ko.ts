import type { en } from "./en";

export const ko: typeof en = {
  nothingUnsent: "다시 연결하려면 새 코드가 필요합니다.",
  unsent:
    "보내지 못한 내용은 남아 있습니다. 다시 연결하면 기다리던 메시지는 전송되고, 쓰던 글은 원래 세션에서 이어 쓸 수 있습니다.",
  pairAgain: "다시 연결하기",
  dismiss: "닫기",
};
