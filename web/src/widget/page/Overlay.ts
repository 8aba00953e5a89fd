import { addStyles, element } from "./dom";
import { observe } from "./observe";
import css from "./widget.css?inline";
import { language } from "./words";

/** The widget's layer above the page. It moves into any open modal dialog, since everything outside is inert. */
export class Overlay {
  readonly host = document.createElement("longleash-widget");
  readonly root = this.host.attachShadow({ mode: "open" });
  readonly surface = element("div", { class: "surface", popover: "manual", lang: language });

  /** The page's open modal dialogs, with the topmost last. */
  private modals: Element[] = [];
  private mounted = false;
  private scheduled = 0;
  private readonly removals = new MutationObserver(() => this.host.isConnected || this.placeSoon());

  /** `reattached` is called after the widget was out of the document, which unloads the panel's iframe. */
  constructor(private reattached: () => void) {
    addStyles(this.root, css);
    this.root.append(this.surface);
    // Both are needed: `toggle` doesn't leave a shadow root, and a `command` button doesn't call `showModal`.
    observe(HTMLDialogElement.prototype, "showModal", (_, dialog) => this.opened(dialog));
    addEventListener("toggle", ({ target }) => this.opened(target), true);
  }

  mount() {
    this.mounted = true;
    this.watch(document);
    for (const dialog of document.querySelectorAll("dialog")) this.opened(dialog);
    this.place();
  }

  /** Shows the popover again, because the browser's top layer puts the most recently shown element on top. */
  raise() {
    if (!this.host.isConnected) return;
    this.surface.togglePopover(false);
    this.surface.togglePopover(true);
  }

  private opened(dialog: unknown) {
    if (!(dialog instanceof HTMLDialogElement && dialog.matches(":modal"))) return;
    this.modals = [...this.modals.filter((other) => other !== dialog), dialog];
    dialog.addEventListener("close", this.placeSoon);
    this.watch(dialog.getRootNode());
    this.placeSoon();
  }

  private watch(root: Node) {
    this.removals.observe(root, { childList: true, subtree: true });
  }

  // Waits for the next frame. With a page that removes unknown nodes, reattaching at once would loop forever.
  private readonly placeSoon = () => {
    cancelAnimationFrame(this.scheduled);
    if (this.mounted) this.scheduled = requestAnimationFrame(() => this.place());
  };

  private place() {
    this.modals = this.modals.filter((dialog) => dialog.matches(":modal"));
    const parent: Element & { moveBefore?(node: Node, child: null): void } =
      this.modals.at(-1) ?? document.documentElement;
    if (this.host.parentNode !== parent) {
      if (parent.moveBefore && this.host.isConnected) parent.moveBefore(this.host, null);
      else {
        parent.append(this.host);
        this.reattached();
      }
    }
    this.raise();
  }
}
