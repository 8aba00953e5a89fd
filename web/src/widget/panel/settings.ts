import type { WidgetProvider } from "../../api/types";
import { storedSignal } from "./storedSignal";

/** The API accepts more modes, but they behave like the default, so the panel doesn't offer them. */
export const PERMISSION_MODES = ["default", "plan", "dontAsk"] as const;

export const provider = storedSignal<WidgetProvider["id"]>("provider", "acp");
export const models = storedSignal<Partial<Record<WidgetProvider["id"], string>>>("models", {});
export const permissionMode = storedSignal<(typeof PERMISSION_MODES)[number]>("permissionMode", "default");
