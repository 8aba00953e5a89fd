import type { SessionStatus } from "../api/types";
import { t } from "./i18n";

export const isBusy = (status: SessionStatus) =>
  status === "starting" || status === "running" || status === "waiting";

export function StatusLabel({ status }: { status: SessionStatus }) {
  return <span class={`status status-${status}`}>{t.status[status]}</span>;
}
