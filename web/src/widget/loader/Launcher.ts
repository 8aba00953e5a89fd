import { load, save } from "../../data/storage";
import { element, fill } from "../page/dom";
import { words } from "../page/words";
import type { Activity } from "../protocol";

const DRAG_PX = 6;

const svg = (tag: string, attributes: object, ...children: Node[]) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, ...children);

/** The button that opens the panel. The user can move it to any corner of the window, and the panel follows. */
export class Launcher {
  readonly button = element(
    "button",
    { class: "launcher", type: "button", title: words.launcherHelp },
    svg(
      "svg",
      { viewBox: "0 0 64 64", "aria-hidden": true },
      svg("path", { d: "M23 27a7 7 0 1 1 .01 0v9c0 8 4 10 11 10h3m8 0h1" }),
    ),
  );

  private pressed?: PointerEvent;
  private dragged = false;

  constructor(
    private surface: HTMLElement,
    private activated: () => void,
  ) {
    const saved = load("corner") ?? "";
    surface.classList.toggle("left", saved.includes("left"));
    surface.classList.toggle("top", saved.includes("top"));
    this.showActivity("none");
  }

  showActivity(activity: Activity) {
    const label = activity === "none" ? "Longleash" : `Longleash: ${words[activity]}`;
    fill(this.button, { "data-activity": activity, "aria-label": label });
  }

  handle(event: Event) {
    if (event.type === "click") {
      // Ignore the click that ends a drag. A keyboard's click has a `detail` of 0, and always counts.
      if (!(this.dragged && (event as MouseEvent).detail)) this.activated();
    } else if (event instanceof PointerEvent) this.drag(event);
    else if (event instanceof KeyboardEvent && event.type === "keydown" && event.key.startsWith("Arrow")) {
      event.preventDefault();
      if (/Left|Right/.test(event.key)) this.move("left", event.key === "ArrowLeft");
      else this.move("top", event.key === "ArrowUp");
    }
  }

  private drag(event: PointerEvent) {
    if (event.type === "pointerdown" && !event.button) {
      this.pressed = event;
      this.dragged = false;
      this.button.setPointerCapture(event.pointerId);
    } else if (this.pressed && event.type === "pointermove") {
      const [x, y] = [event.x - this.pressed.x, event.y - this.pressed.y];
      this.dragged ||= Math.hypot(x, y) > DRAG_PX;
      if (this.dragged) this.button.style.translate = `${x}px ${y}px`;
    } else if (this.pressed) {
      this.pressed = undefined;
      this.button.style.translate = "";
      if (!this.dragged || event.type !== "pointerup") return;
      this.move("left", event.x < innerWidth / 2);
      this.move("top", event.y < innerHeight / 2);
    }
  }

  private move(side: "left" | "top", there: boolean) {
    const { classList } = this.surface;
    classList.toggle(side, there);
    save("corner", ["top", "left"].filter((side) => classList.contains(side)).join(" ") || null);
  }
}
