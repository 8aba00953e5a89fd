import { ApiError, Http } from "../api/http";
import { loadSender, type NotificationData, setWaiting, waitingOn } from "../data/pushStore";
import { notification as en } from "../ui/i18n/en/notification";
import { outcome as enOutcome } from "../ui/i18n/en/outcome";
import { notification as ko } from "../ui/i18n/ko/notification";
import { outcome as koOutcome } from "../ui/i18n/ko/outcome";
import { timeFormat } from "../ui/i18n/timeFormat";
import { describeResolution } from "../ui/text/resolution";
import { closeAnswered, notify } from "./tray";

declare const self: ServiceWorkerGlobalScope;

type Push = {
  app_badge: number;
  notification: { title: string; body: string; tag: string; lang: string };
  longleash: {
    session: string | null;
    approval: string | null;
    actions: string[];
    command: string | null;
    /** The number of pending approvals. An earlier release sends neither this nor `resetsAt`, and its badge counts them. */
    approvals?: number;
    resetsAt?: string | null;
  };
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
      (push.longleash.approvals ?? push.app_badge) === 0 &&
        closeAnswered({ approvals: [], asOf: justBefore }),
    ]);
  } catch {
    await notify("Longleash", { body: wordsIn(navigator.language).unread });
  }
}

/** `device` comes from the worker's scope and not from the push, so one computer can't pose as another. */
function show(device: string, { notification, longleash }: Push) {
  const { title, body, tag, lang } = notification;
  const { session, approval, command, resetsAt } = longleash;
  const link = `#open=${[device, session, approval].join("/").replace(/\/+$/, "")}`;
  const data: NotificationData = { link, approval, command, shownAt: Date.now() };
  const actions = (["deny", "allow"] as const)
    .filter((action) => approval && longleash.actions.includes(action) && (action === "deny" || command))
    .map((action) => ({ action, title: wordsIn(lang)[action] }));
  // Without `renotify`, a notification that replaces another makes no sound.
  const options = { body, tag, lang, data, actions, renotify: Boolean(tag) };
  if (!session || !resetsAt) return notify(title, options);
  return notify(title, {
    ...options,
    ...offerToResume(resetsAt, lang),
    data: { ...data, resume: { session, notBefore: resetsAt } },
  });
}

/** The daemon words a reset time in the computer's zone, which may not be the reader's, so word it again. */
function offerToResume(resetsAt: string, lang: string) {
  const words = wordsIn(lang);
  const time = timeFormat(lang)(resetsAt);
  const [body, title] =
    Date.parse(resetsAt) > Date.now()
      ? [words.resetsAt(time), words.continueAt(time)]
      : [words.wasReset, words.resume];
  return { body, actions: [{ action: "resume", title }] };
}

export function handleTap(device: string, notification: Notification, action: string) {
  notification.close();
  if (action === "allow" || action === "deny") return answer(device, notification, action);
  if (action === "resume") return resume(device, notification);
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
    const body = decision === "allow" ? { decision, ifCommand: command } : { decision };
    await (await httpTo(device)).json("post", "/v1/approvals/{id}", { path: { id: `${approval}` }, body });
  } catch (error) {
    const words = wordsIn(lang);
    const [title, body] =
      error instanceof ApiError
        ? [words.refused, await whyRefused(device, `${approval}`, error, lang)]
        : words.unconfirmed;
    return notify(title, { body, lang, data: { link } });
  }
  await setWaiting(device, (await waitingOn(device)) - 1);
}

async function whyRefused(device: string, id: string, refusal: ApiError, lang: string) {
  const words = wordsIn(lang);
  if (refusal.values.changed) return words.changed;
  const asking = httpTo(device).then((http) => http.json("get", "/v1/approvals/{id}", { path: { id } }));
  const { resolution, kind } = (await asking.catch(() => undefined)) ?? {};
  if (!resolution) return words.tapToSee;
  return describeResolution(words === ko ? koOutcome : enOutcome, resolution, kind === "question");
}

/** The daemon refuses this if the session has gone on since, so an old notification can't start a turn. */
async function resume(device: string, { data, lang }: Notification) {
  const {
    resume: { session: id, notBefore },
    link,
  }: Required<NotificationData> = data;
  const words = wordsIn(lang);
  try {
    const body = { notBefore, text: words.resumePrompt };
    await (await httpTo(device)).json("post", "/v1/sessions/{id}/resume", { path: { id }, body });
  } catch {
    const [title, body] = words.notResumed;
    return notify(title, { body, lang, data: { link } });
  }
  await setWaiting(device, (await waitingOn(device)) - 1);
}

async function httpTo(device: string) {
  const sender = await loadSender(device);
  if (!sender) throw new Error("This computer is no longer paired");
  return new Http(() => sender);
}
