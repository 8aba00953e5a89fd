import type { NotificationData, Waiting } from "../data/pushStore";

declare const self: ServiceWorkerGlobalScope;

const LOOK = { icon: "/icon-192.png", badge: "/badge-96.png" };

/**
 * Chromium loses track of a notification if the list is read just before it appears, and tapping it then does nothing.
 * This lock makes listing wait for showing. Pages never take it, because a frozen page would keep it.
 */
const withLock = <T>(mode: LockMode, work: () => Promise<T>) =>
  navigator.locks.request(self.registration.scope, { mode }, work);

const shown = () => withLock("exclusive", () => self.registration.getNotifications());

export const notify = (title: string, options: NotificationOptions) =>
  withLock("shared", () => self.registration.showNotification(title, { ...LOOK, ...options }));

export async function closeAnswered({ approvals, stopped, asOf }: Waiting) {
  for (const notification of await shown()) {
    const { approval, resume, shownAt }: Omit<NotificationData, "link" | "command"> = notification.data ?? {
      // iOS shows a push without the worker, so the notification has no data. Read the approval's id from its link.
      approval: Reflect.get(notification, "navigate")?.split("#open=")[1]?.split("/")[2],
      shownAt: 0,
    };
    const answered = approval && !approvals.includes(approval);
    const resumed = resume && stopped && !stopped.includes(resume.session);
    if (shownAt <= asOf && (answered || resumed)) notification.close();
  }
}
