export const app = {
  computers: { offline: "Offline" },
};
