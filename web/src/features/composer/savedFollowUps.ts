import { computed, signal } from "@preact/signals";
import { loadJson, save } from "../../data/storage";
import { t } from "../../ui/i18n";

export type FollowUp = { name: string; text: string };

const KEY = "followUps";
const read = () => loadJson<FollowUp[]>(KEY);

/** The user's own list. It is null until they edit it, so that the defaults follow the app's language. */
export const customFollowUps = signal(read());
export const followUps = computed(() => customFollowUps.value ?? Object.values(t.followUps));

addEventListener("storage", () => {
  customFollowUps.value = read();
});

export function setFollowUps(list: FollowUp[] | null) {
  save(KEY, list && JSON.stringify(list));
  customFollowUps.value = list;
}
