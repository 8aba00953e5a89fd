import { element } from "../page/dom";
import { words } from "../page/words";
import type { FromPage, FromPanel } from "../protocol";

/** How long to wait for the panel's first message after `load`, which also fires for an error page. */
const READY_TIMEOUT_MS = 3_000;

/** The iframe that holds the panel. A notice is shown in its place until the panel sends its first message. */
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
      // Hide the message from the dev page's own listeners, which may not expect other kinds of messages.
      event.stopImmediatePropagation();
      this.ready = true;
      this.notice.remove();
      onMessage(event.data);
    };
    addEventListener("message", listener, true);
  }

  /** Loads the iframe, or reloads it if the panel never answered. */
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
