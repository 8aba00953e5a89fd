const en = {
  working: "working",
  waiting: "waiting for you",
  launcherHelp: "Alt+Shift+L opens it. Drag it, or press the arrow keys, to move it.",
  loading: "Opening…",
  failed:
    "The panel didn't load. Run `longleash` in a terminal to start it. If it is running, open this page at the address that the widget was added for.",
  retry: "Try again",
};

const ko: typeof en = {
  working: "작업 중",
  waiting: "응답을 기다리는 중",
  launcherHelp: "Alt+Shift+L로 엽니다. 끌거나 방향키를 눌러 옮길 수 있습니다.",
  loading: "여는 중…",
  failed:
    "패널을 불러오지 못했습니다. 터미널에서 `longleash`를 실행하세요. 이미 실행 중이라면 위젯을 추가한 주소로 이 페이지를 여세요.",
  retry: "다시 시도",
};

export const language =
  navigator.languages.map((tag) => tag.split("-")[0]).find((tag) => tag === "en" || tag === "ko") ?? "en";

export const words = language === "ko" ? ko : en;
