import type { Status } from "../api/types";
import { t } from "./i18n";

export const isBusy = (status: Status) =>
  status === "starting" || status === "running" || status === "waiting";

export function StatusLabel({ status }: { status: Status }) {
  return <span class={`status status-${status}`}>{t.status[status]}</span>;
}
