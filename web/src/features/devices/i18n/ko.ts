import type { en } from "./en";

export const ko: typeof en = {
  paired: (when) => `연결 시각: ${when}`,
  created: (when) => `생성 시각: ${when}`,
  rename: (name) => `${name} 이름 바꾸기`,
  name: "이름",
};
