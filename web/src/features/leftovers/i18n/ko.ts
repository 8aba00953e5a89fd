import type { en } from "./en";

export const ko: typeof en = {
  title: "세션이 삭제되어 보내지 못한 내용",
  copy: "복사",
  reuse: "새 세션에서 사용",
  discard: "버리기",
  confirmDiscard: "예, 버립니다",
};
