import { ApiError, Http } from "../api/http";
import { loadSender, type NotificationData, setWaiting, waitingOn } from "../data/pushStore";
import { notification as en } from "../ui/i18n/en/notification";
import { notification as ko } from "../ui/i18n/ko/notification";
import { closeAnswered, notify } from "./tray";

declare const self: ServiceWorkerGlobalScope;

type Push = {
  app_badge: number;
  notification: { title: string; body: string; tag: string; lang: string };
  longleash: { session: string | null; approval: string | null; actions: string[]; command: string | null };
};

const wordsIn = (language: string) => (language.startsWith("ko") ? ko : en);

/** Every push must show a notification, even an unreadable one, or the browser cancels the subscription. */
export async function showPush(device: string, data: PushMessageData | null) {
  try {
    const push: Push = data?.json();
    const justBefore = Date.now() - 1;
    await show(device, push);
    await Promise.allSettled([
      setWaiting(device, push.app_badge),
      // Nothing is pending any more, so the approvals shown before this push were answered elsewhere.
      push.app_badge === 0 && closeAnswered({ approvals: [], asOf: justBefore }),
    ]);
  } catch {
    await notify("Longleash", { body: wordsIn(navigator.language).unread });
  }
}

/** `device` comes from the worker's scope and not from the push, so one computer can't pose as another. */
function show(device: string, { notification, longleash }: Push) {
  const { title, body, tag, lang } = notification;
  const { session, approval, command } = longleash;
  const link = `#open=${[device, session, approval].join("/").replace(/\/+$/, "")}`;
  const data: NotificationData = { link, approval, command, shownAt: Date.now() };
  const actions = (["deny", "allow"] as const)
    .filter((action) => approval && longleash.actions.includes(action) && (action === "deny" || command))
    .map((action) => ({ action, title: wordsIn(lang)[action] }));
  // Without `renotify`, a notification that replaces another makes no sound.
  const options = { body, tag, lang, data, actions, renotify: Boolean(tag) };
  return notify(title, options);
}

export function handleTap(device: string, notification: Notification, action: string) {
  notification.close();
  if (action === "allow" || action === "deny") return answer(device, notification, action);
  return open(notification.data?.link ?? "#/");
}

async function open(link: string) {
  const [app] = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!app) return self.clients.openWindow(`/${link}`);
  app.postMessage({ link });
  return app.focus();
}

/** Sends the answer once, with no retry. By a later attempt, the request or the user's mind might have changed. */
async function answer(device: string, { data, lang }: Notification, decision: "allow" | "deny") {
  const { approval, command, link }: NotificationData = data;
  try {
    const sender = await loadSender(device);
    if (!sender) throw new Error("This computer is no longer paired");
    const body = decision === "allow" ? { decision, ifCommand: command } : { decision };
    await new Http(() => sender).json("post", "/v1/approvals/{id}", { path: { id: `${approval}` }, body });
  } catch (error) {
    const words = wordsIn(lang);
    const [title, body] = error instanceof ApiError ? words.refused : words.unconfirmed;
    return notify(title, { body, lang, data: { link } });
  }
  await setWaiting(device, (await waitingOn(device)) - 1);
}
