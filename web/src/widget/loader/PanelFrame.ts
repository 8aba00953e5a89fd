import { element } from "../page/dom";
import { words } from "../page/words";
import type { FromPage, FromPanel } from "../protocol";

/** From the frame's `load`, which an error page fires too, until we give up on hearing from it. */
const READY_TIMEOUT_MS = 3_000;

/** The daemon's frame, and a notice in its place until it has said that it is ready. */
export class PanelFrame {
  readonly box = element("div", { class: "panel", hidden: "" });
  readonly retry = element("button", { type: "button" }, words.retry);
  frame?: HTMLIFrameElement;

  private ready = false;
  private readonly notice = element("div", { class: "notice", role: "status" });

  constructor(
    private url: URL,
    onMessage: (message: FromPanel) => void,
  ) {
    const listener = (event: MessageEvent) => {
      if (event.origin !== url.origin || !event.isTrusted || event.source !== this.frame?.contentWindow)
        return;
      // The app's own listeners may expect messages of their own kind only.
      event.stopImmediatePropagation();
      this.ready = true;
      this.notice.remove();
      onMessage(event.data);
    };
    addEventListener("message", listener, true);
  }

  /** Loads the frame, or loads it again if it never answered. */
  load() {
    if (this.ready) return;
    const frame = element("iframe", { src: this.url, title: "Longleash", allow: "clipboard-write" });
    frame.onload = () => setTimeout(() => this.frame === frame && this.showFailure(), READY_TIMEOUT_MS);
    this.frame = frame;
    this.notice.replaceChildren(words.loading);
    this.box.replaceChildren(this.notice, frame);
  }

  reload() {
    this.ready = false;
    if (this.frame) this.load();
  }

  post(message: FromPage) {
    if (this.ready) this.frame?.contentWindow?.postMessage(message, this.url.origin);
  }

  private showFailure() {
    const parts = words.failed
      .split("`")
      .map((part, index) => (index % 2 ? element("code", {}, part) : part));
    this.notice.replaceChildren(element("p", {}, ...parts), this.retry);
  }
}
