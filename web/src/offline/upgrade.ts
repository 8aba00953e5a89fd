import { effect } from "@preact/signals";
import { isOwn } from "../computer/pairings";
import { computers } from "../state/computers";

/** Reloads the app once the daemon that serves it has been replaced by another build. */
export function reloadOnUpgrade() {
  let running: string | undefined;
  effect(() => {
    const build = computers.value.find(isOwn)?.info.value?.build;
    if (build && running && build !== running) location.reload();
    running ??= build;
  });
}
