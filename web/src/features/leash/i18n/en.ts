/** `Phrase` fills in each `{name}`. */
export const en = {
  title: "Leash",
  names: { short: "Short leash", long: "Long leash" },
  switchDetail: "Works without asking, fenced into its own worktree",
  noGit: "This folder is not in git, so the session gets a short leash.",
  noFence: {
    title: "The fence can't be built",
    detail: "Nothing was started, as a long leash never runs without its fence. A short leash needs none.",
  },
  lead: {
    short: "The agent has your rights on the computer, and asks before whatever your rules don't allow.",
    long: "The agent reads, edits and runs commands without asking, inside a fence that the operating system enforces. Your deny and ask rules still hold.",
  },
  awaitsRestart:
    "The project's settings have changed. The agent gets its new fence before your next message.",
  needsWorktree: {
    short:
      "On a long leash it would work without asking, inside a fence. That needs a worktree, so move the session to one first.",
    long: "This session's worktree was removed, so it can't go on. Move it to a new one, or shorten its leash.",
  },
  move: "Move to a worktree",
  blocked: {
    title: "Blocked",
    none: "Nothing so far.",
    more: (count: number) => `Show more (${count})`,
    kinds: {
      read: "Reading",
      write: "Writing",
      port: "Local port",
      host: "Host",
      address: "Private address",
    },
    entry: {
      read: "The fence blocked reading {subject}",
      write: "The fence blocked writing {subject}",
      port: "The fence blocked local port {subject}",
      host: "The fence blocked the host {subject}",
      address: "The fence blocked the private address {subject}",
    },
    review: "Review",
    widen: "Allow…",
    isOpen: "Now allowed",
    closed: {
      path: "Not offered, as it may hold keys or files that run outside the fence",
      port: "Longleash's own port is never opened",
      host: "One of your rules keeps it closed",
    },
    inferred:
      "Files and ports are read from what commands print, so an agent could make one up. Allow only what the task needs.",
  },
  widen: {
    kinds: {
      read: {
        title: "Let agents read this?",
        risk: "They can read all that is in it, and send it to any host that they can reach.",
      },
      write: {
        title: "Let agents write here?",
        risk: "They can read, change and delete all that is in it, and Undo won't bring it back.",
      },
      port: {
        title: "Open this local port?",
        risk: "The service on it runs outside the fence, and agents can do all that it lets them.",
      },
      host: { title: "Allow this host?", risk: "Agents can send it whatever they can read." },
      address: {
        title: "Allow this private address?",
        risk: "Agents can reach every port of it, and send it whatever they can read.",
      },
    },
    asSetting:
      "This holds for every long leash in {project}, from your next message. Take it back in the project's settings.",
    asRule: "This saves a rule for every session in {project}. Take it back under Rules.",
    confirm: "Allow",
  },
  allowed: {
    title: "Allowed without asking",
    write: {
      name: "Writing",
      detail: "Its worktree, its own state, and a private temporary folder and caches",
    },
    read: { name: "Reading", detail: "The system, your toolchains and the project's history" },
    network: {
      name: "Network",
      detail: "Its model, and the hosts that your rules allow. Any other host asks.",
      anyHost: "Every public host that no rule restricts, as your policy allows web requests",
    },
    ports: { name: "Local services", detail: "None, unless the project opens a port" },
    hostGroups: { "*": "Every public host", "@registries": "The usual package registries" },
    byProject: "The project also opens:",
    list: (count: number) => `The whole list (${count})`,
    change: "Change what the project opens",
  },
  change: {
    short: {
      action: "Shorten the leash",
      title: "Shorten the leash?",
      effect: "The fence comes down, and the agent asks before whatever your rules don't allow.",
      warning:
        "Scripts and agent settings that it wrote in the worktree can then run with your rights. Look through its changes first.",
      confirm: "Shorten",
    },
    long: {
      action: "Lengthen the leash",
      title: "Lengthen the leash?",
      effect:
        "The agent will read, edit and run commands without asking, inside a fence around its worktree.",
      confirm: "Lengthen",
    },
    stops: "The agent and any running command stop now. Your next message starts the agent again.",
  },
  changed: {
    short: (by: string) => `Leash shortened by ${by}. There is no fence from here on.`,
    long: (by: string) => `Leash lengthened by ${by}. The agent is fenced from here on.`,
  },
};
