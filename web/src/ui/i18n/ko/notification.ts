export const notification = {
  allow: "허용",
  deny: "거부",
  resetsAt: (time: string) => `한도는 ${time}에 초기화됩니다.`,
  wasReset: "한도가 초기화되어 이어서 할 수 있습니다.",
  resume: "이어서 하기",
  continueAt: (time: string) => `${time}에 계속`,
  resumePrompt: "멈춘 곳부터 이어서 해 줘.",
  notResumed: ["이어서 하도록 예약하지 못했습니다", "눌러서 앱에서 확인하세요."] as const,
  unread: "앱을 열어 새 소식을 확인하세요.",
  refused: [
    "응답이 반영되지 않았습니다",
    "이미 처리되었거나 내용이 바뀐 요청입니다. 눌러서 확인하세요.",
  ] as const,
  unconfirmed: ["응답을 전달하지 못했습니다", "다시 보내지 않습니다. 눌러서 앱에서 응답하세요."] as const,
};
