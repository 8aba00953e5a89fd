import type { NotificationData, PendingApprovals } from "../data/pushStore";

declare const self: ServiceWorkerGlobalScope;

const LOOK = { icon: "/icon-192.png", badge: "/badge-96.png" };

/**
 * Chromium forgets a notification if it is asked for the list while that one is about to appear, and a tap on it
 * then does nothing. So listing waits for showing. No page takes this lock, because a frozen page would keep it.
 */
const withLock = <T>(mode: LockMode, work: () => Promise<T>) =>
  navigator.locks.request(self.registration.scope, { mode }, work);

const shown = () => withLock("exclusive", () => self.registration.getNotifications());

export const notify = (title: string, options: NotificationOptions) =>
  withLock("shared", () => self.registration.showNotification(title, { ...LOOK, ...options }));

export async function closeAnswered({ approvals, asOf }: PendingApprovals) {
  for (const notification of await shown()) {
    const { approval, shownAt }: Pick<NotificationData, "approval" | "shownAt"> = notification.data ?? {
      // iOS shows a push by itself, and keeps only its link.
      approval: Reflect.get(notification, "navigate")?.split("#open=")[1]?.split("/")[2],
      shownAt: 0,
    };
    if (approval && shownAt <= asOf && !approvals.includes(approval)) notification.close();
  }
}
