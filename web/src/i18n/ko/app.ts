export const app = {
  computers: { offline: "오프라인" },
};
