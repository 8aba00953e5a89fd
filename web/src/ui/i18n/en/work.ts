import { notification } from "./notification";

/** Strings for work that goes on or waits: resuming, background tasks, usage limits and delayed prompts. */
export const work = {
  resume: {
    reasons: {
      interrupted: { title: "Interrupted", detail: "The agent was shut down before it finished its turn." },
      failed: { title: "Failed", detail: "The agent stopped with an error." },
      usage_limit: {
        title: "Stopped at a usage limit",
        detail: "The agent didn't say when the limit resets.",
      },
    },
    resetsAt: notification.resetsAt,
    wasReset: notification.wasReset,
    action: notification.resume,
    now: "Resume now",
    at: notification.continueAt,
    dismiss: "Dismiss",
    prompt: notification.resumePrompt,
  },
  tasks: {
    label: "Background tasks",
    running: (count: number) => `${count} running in the background`,
    kinds: { subagent: "Subagent", command: "Command" },
    stop: "Stop",
  },
  quota: {
    names: { five_hour: "5-hour limit", seven_day: "Weekly limit" },
    named: (name: string) => `Limit (${name})`,
    used: (percent: number) => `${percent}% used`,
    reached: "Reached",
    resets: (time: string) => `resets ${time}`,
  },
  later: {
    title: "Send later",
    atReset: "When the limit resets",
    inHours: (hours: number) => (hours === 1 ? "In an hour" : `In ${hours} hours`),
    morning: "In the morning",
    other: "Another date and time",
    schedule: "Schedule",
    notAhead: "Choose a time that is still to come.",
    detail: "Your computer sends it then, or as soon as it wakes.",
    scheduled: (count: number) => `${count} scheduled`,
    at: (time: string) => `Scheduled for ${time}`,
    unschedule: "Don't schedule",
    reschedule: "Change the time",
    sendNow: "Send now",
  },
};
