import type { en } from "./en";

export const ko: typeof en = {
  paired: (when) => `연결한 때: ${when}`,
  created: (when) => `만든 때: ${when}`,
  rename: (name) => `${name} 이름 바꾸기`,
  name: "이름",
};
