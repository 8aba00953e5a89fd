import { computed, signal } from "@preact/signals";
import { loadJson, save } from "../../data/storage";
import { t } from "../../ui/i18n";

export type FollowUp = { name: string; text: string };

const KEY = "followUps";
const read = () => loadJson<FollowUp[]>(KEY);

/** Null until they are edited, so that the defaults follow the language. */
export const customFollowUps = signal(read());
export const followUps = computed(() => customFollowUps.value ?? Object.values(t.followUps));

addEventListener("storage", () => {
  customFollowUps.value = read();
});

export function setFollowUps(list: FollowUp[] | null) {
  save(KEY, list && JSON.stringify(list));
  customFollowUps.value = list;
}
