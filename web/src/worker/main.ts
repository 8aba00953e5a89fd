import { deviceOf } from "../data/pushStore";
import { cacheThisBuild, dropOlderBuilds, serveFromCache } from "./appCache";
import { handleTap, showPush } from "./notifications";
import { closeAnswered } from "./tray";

declare const self: ServiceWorkerGlobalScope;

// This script is registered at the root to serve the app offline, and once per computer to receive its pushes.
const device = deviceOf(self.registration.scope);

if (device) {
  self.addEventListener("install", () => self.skipWaiting());
  self.addEventListener("push", (event) => event.waitUntil(showPush(device, event.data)));
  self.addEventListener("message", (event) => event.waitUntil(closeAnswered(event.data)));
  self.addEventListener("notificationclick", (event) =>
    event.waitUntil(handleTap(device, event.notification, event.action)),
  );
} else {
  self.addEventListener("install", (event) =>
    event.waitUntil(cacheThisBuild().then(() => self.skipWaiting())),
  );
  self.addEventListener("activate", (event) =>
    event.waitUntil(dropOlderBuilds().then(() => self.clients.claim())),
  );
  self.addEventListener("fetch", serveFromCache);
}
