export const en = {
  title: "Not sent: its session was deleted",
  copy: "Copy",
  reuse: "Use in a new session",
  discard: "Discard",
  confirmDiscard: "Yes, discard it",
};
