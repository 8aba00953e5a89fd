import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { inbox, stoppedSessions } from "../../data/computer/computers";
import { href, route } from "../../data/route";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { newSessionHref } from "../home/HomeParts";
import { listedSessions } from "../home/SessionList";

export const listingShortcuts = signal(false);

/** Shortcuts only navigate. None answers an approval, because a stray key press must be harmless. */
const SHORTCUTS = [
  { key: "j", name: "next", run: () => step(1) },
  { key: "k", name: "previous", run: () => step(-1) },
  { key: "w", name: "oldest", run: openOldestWaiting },
  { key: "i", name: "inbox", run: () => navigate(href.home) },
  { key: "r", name: "reply", run: () => document.querySelector<HTMLElement>(".composer textarea")?.focus() },
  { key: "n", name: "new", run: () => navigate(newSessionHref()) },
  { key: "/", name: "search", run: () => navigate(href.search) },
  { key: ",", name: "settings", run: () => navigate(href.settings) },
  { key: "?", name: "title", run: () => list(true) },
] as const;

function list(shown: boolean) {
  listingShortcuts.value = shown;
}

function step(by: number) {
  const current = route.peek();
  const at = listedSessions.peek().findIndex(({ session }) => "id" in current && session.id === current.id);
  const next = listedSessions.peek()[at < 0 ? 0 : at + by];
  if (next) navigate(next.computer.href.session(next.session.id));
}

function openOldestWaiting() {
  const [oldest] = inbox.peek();
  const stopped = stoppedSessions.peek().at(-1);
  if (oldest) navigate(oldest.computer.href.approval(oldest.approval.session, oldest.approval.id));
  else if (stopped) navigate(stopped.computer.href.session(stopped.session.id));
}

function onKeyDown(event: KeyboardEvent) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  const field = (event.target as Element).closest<HTMLElement>("input, textarea, select");
  if (field) {
    if (event.key === "Escape" && !event.defaultPrevented) field.blur();
    return;
  }
  // With a Korean layout, `event.key` is a Hangul letter, so use the physical key instead.
  const pressed = /^[ㄱ-ㅣ]$/.test(event.key) ? event.code.replace("Key", "").toLowerCase() : event.key;
  const shortcut = SHORTCUTS.find(({ key }) => key === pressed);
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run();
}

export function Shortcuts() {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  if (!listingShortcuts.value) return null;
  return (
    <Sheet title={t.desktop.title} onClose={() => list(false)}>
      <dl class="shortcuts">
        {[...SHORTCUTS, { key: "Esc", name: "leaveField" } as const].map(({ key, name }) => (
          <div key={key}>
            <dt>{t.desktop[name]}</dt>
            <dd>
              <kbd>{key}</kbd>
            </dd>
          </div>
        ))}
      </dl>
      <p class="detail">{t.desktop.noApproval}</p>
    </Sheet>
  );
}
