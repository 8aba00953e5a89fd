import { deviceOf } from "../data/pushStore";
import { dropOlderBuilds, keepThisBuild, serveKept } from "./appCache";
import { actOn, showPush } from "./notifications";
import { closeAnswered } from "./tray";

declare const self: ServiceWorkerGlobalScope;

// One script, registered at the root to open the app offline, and once for each computer to take its pushes.
const device = deviceOf(self.registration.scope);

if (device) {
  self.addEventListener("install", () => self.skipWaiting());
  self.addEventListener("push", (event) => event.waitUntil(showPush(device, event.data)));
  self.addEventListener("message", (event) => event.waitUntil(closeAnswered(event.data)));
  self.addEventListener("notificationclick", (event) =>
    event.waitUntil(actOn(device, event.notification, event.action)),
  );
} else {
  self.addEventListener("install", (event) =>
    event.waitUntil(keepThisBuild().then(() => self.skipWaiting())),
  );
  self.addEventListener("activate", (event) =>
    event.waitUntil(dropOlderBuilds().then(() => self.clients.claim())),
  );
  self.addEventListener("fetch", serveKept);
}
