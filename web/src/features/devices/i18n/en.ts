export const en = {
  paired: (when: string) => `Paired ${when}`,
  created: (when: string) => `Created ${when}`,
  rename: (name: string) => `Rename ${name}`,
  name: "Name",
};
