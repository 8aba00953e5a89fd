import { computed, signal } from "@preact/signals";
import { loadJson, save } from "../../data/storage";
import { t } from "../../ui/i18n";

export type FollowUp = { name: string; text: string };

const KEY = "followUps";
/** The first default as earlier lists have it, in each language: its name, and how its text ends. */
const FORMER_SUMMARY = /^Checkpoint\n.*and what is next\.$|^중간 점검\n.*다음에 할 일을 알려 줘\.$/;

const renamed = (saved: FollowUp) =>
  FORMER_SUMMARY.test(`${saved.name}\n${saved.text}`) ? { ...saved, name: t.followUps.summary.name } : saved;

const read = () => loadJson<FollowUp[]>(KEY);

/** The user's own list. It is null until they edit it, so that the defaults follow the app's language. */
export const customFollowUps = signal(read());
export const followUps = computed(() => customFollowUps.value?.map(renamed) ?? Object.values(t.followUps));

addEventListener("storage", () => {
  customFollowUps.value = read();
});

export function setFollowUps(list: FollowUp[] | null) {
  save(KEY, list && JSON.stringify(list));
  customFollowUps.value = list;
}
