export const en = {
  notInstalled: "Its program isn't installed",
  failedCheck: "It failed its last check",
  edit: (agent: string) => `Edit ${agent}`,
  name: "Name",
  whenInEffect: "A session that is awake gets the change when its agent next starts.",
  save: "Save",
  confirmChange: "Save and check",
  remove: (agent: string) => `Remove ${agent}`,
  confirmRemove: (agent: string) => `Remove ${agent}?`,
  removeDetail: "It is taken out of config.toml. Its program and its secrets stay on your computer.",
  sessionsStay: "Its sessions are kept",
  sessionsStayDetail:
    "One that is awake goes on until it sleeps. To continue after that, hand the session over to another agent, or add one with the same short name.",
  removeIt: "Remove agent",
  cantStart: {
    command: "Its program is missing, or can't be run",
    cwd: "It can't be started in this folder",
    env: "It lacks a secret or a variable that it needs",
  },
};
