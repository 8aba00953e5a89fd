export const notification = {
  allow: "허용",
  deny: "거부",
  unread: "앱을 열어 새 소식을 확인하세요.",
  refused: [
    "응답이 반영되지 않았습니다",
    "이미 처리되었거나 내용이 바뀐 요청입니다. 눌러서 확인하세요.",
  ] as const,
  unconfirmed: ["응답을 전달하지 못했습니다", "다시 보내지 않습니다. 눌러서 앱에서 응답하세요."] as const,
};
