import { load, save } from "../../data/storage";
import type { Intercept } from "../page/input";
import { Overlay } from "../page/Overlay";
import type { Picker } from "../picker/Picker";
import type { Activity, FromPanel, PageState } from "../protocol";
import { Launcher } from "./Launcher";
import { PanelFrame } from "./PanelFrame";

/** Reports to the panel are throttled, because a page may log an error on every animation frame. */
const REPORT_EVERY_MS = 100;

/** Stores `shown` for an open panel, or `busy` for a hidden one whose activity dot must survive a reload. */
const STATE_KEY = "panel";

/** Connects the launcher, the panel's iframe and the element picker. */
export class Widget {
  private readonly overlay = new Overlay(() => this.panel.reload());
  private readonly launcher = new Launcher(this.overlay.surface, () => this.toggle());
  private readonly panel: PanelFrame;
  private picker?: Picker;

  private shown = false;
  private picking = false;
  private activity: Activity = "none";
  private wantsFocus = false;
  private focusing = false;
  private reportDue = false;
  private failedImports = 0;

  constructor(
    private script: URL,
    private state: () => PageState,
    private intercept: Intercept,
  ) {
    this.panel = new PanelFrame(new URL(`panel${script.search}`, script), (message) =>
      this.onMessage(message),
    );
    this.overlay.surface.append(this.launcher.button, this.panel.box);
    intercept((event) => this.handle(event));
  }

  mount() {
    const last = load(STATE_KEY, "sessionStorage");
    this.overlay.mount();
    if (last === "busy") this.panel.load();
    this.show(last === "shown");
  }

  pageChanged() {
    if (this.reportDue || !this.panel.frame) return;
    this.reportDue = true;
    setTimeout(() => {
      this.reportDue = false;
      this.report();
    }, REPORT_EVERY_MS);
  }

  private report() {
    this.panel.post({ longleash: "page", ...this.state() });
  }

  private onMessage(message: FromPanel) {
    switch (message.longleash) {
      case "ready":
        this.report();
        this.panel.post({ longleash: "shown", on: this.shown });
        if (this.picking) this.panel.post({ longleash: "picking", on: true });
        if (this.wantsFocus) this.focusPanel();
        return;
      case "pick":
        return message.on ? this.startPicking(message.hint) : this.picker?.stop();
      case "hide":
        this.show(false);
        return this.launcher.button.focus();
      case "activity":
        this.activity = message.activity;
        this.launcher.showActivity(message.activity);
        return this.remember();
    }
  }

  private handle(event: Event) {
    const { button } = this.launcher;
    if (event instanceof KeyboardEvent && isShortcut(event)) {
      event.preventDefault();
      this.toggle();
      return true;
    }
    const path = event.composedPath();
    if (path.includes(button)) this.launcher.handle(event);
    if (path.includes(this.panel.retry) && event.type === "click") this.panel.load();
    return path.includes(this.overlay.host) || this.takesFocus(event);
  }

  /** Whether the focus is moving to the widget. The page's focus traps must not see that, or they take it back. */
  private takesFocus(event: Event) {
    if (!(event instanceof FocusEvent) || event.target === window) return false;
    if (event.type !== "blur" && event.type !== "focusout") return false;
    if (event.relatedTarget) return event.relatedTarget === this.overlay.host;
    // When the focus moves into an iframe, the event has no `relatedTarget`.
    return this.focusing || this.panel.box.matches(":hover");
  }

  private toggle() {
    if (this.picking) return this.picker?.stop();
    this.show(!this.shown);
    if (this.shown) this.focusPanel();
  }

  private show(on: boolean) {
    this.shown = on;
    this.panel.box.hidden = !on;
    this.launcher.button.ariaExpanded = String(on);
    if (on) this.panel.load();
    else this.picker?.stop();
    this.panel.post({ longleash: "shown", on });
    this.remember();
  }

  private remember() {
    save(STATE_KEY, this.shown ? "shown" : this.activity === "none" ? null : "busy", "sessionStorage");
  }

  private focusPanel() {
    // This is deferred because Firefox doesn't move the focus into an iframe while it handles a key.
    setTimeout(() => {
      this.focusing = true;
      this.panel.frame?.focus();
      this.focusing = false;
      // An iframe that is still loading can't take the focus, so try again when the panel is ready.
      this.wantsFocus = this.shown && this.overlay.root.activeElement !== this.panel.frame;
    });
  }

  private async startPicking(hint: string) {
    try {
      // A browser caches a failed import by its URL, so each retry uses a new one.
      const url = new URL(`picker.js?${this.failedImports}`, this.script);
      const module: { Picker: typeof Picker } = await import(/* @vite-ignore */ url.href);
      this.picker ??= new module.Picker(this.overlay, this.intercept, {
        picked: (picked) => this.panel.post({ longleash: "picked", picked }),
        toggled: (on) => this.pickingToggled(on),
      });
      this.picker.start(hint);
    } catch (error) {
      this.failedImports++;
      console.warn("Longleash couldn't load its picker:", error);
      this.pickingToggled(false);
    }
  }

  private pickingToggled(on: boolean) {
    this.picking = on;
    this.overlay.surface.classList.toggle("picking", on);
    this.panel.post({ longleash: "picking", on });
    if (!on && this.shown) this.focusPanel();
  }
}

const isShortcut = (event: KeyboardEvent) =>
  event.type === "keydown" &&
  event.code === "KeyL" &&
  event.altKey &&
  event.shiftKey &&
  !(event.ctrlKey || event.metaKey || event.repeat);
