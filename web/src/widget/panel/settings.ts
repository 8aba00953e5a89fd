import type { WidgetProvider } from "../../api/types";
import { stored } from "./storedSignal";

/** The API's other modes change nothing. */
export const PERMISSION_MODES = ["default", "plan", "dontAsk"] as const;

export const provider = stored<WidgetProvider["id"]>("provider", "acp");
export const models = stored<Partial<Record<WidgetProvider["id"], string>>>("models", {});
export const permissionMode = stored<(typeof PERMISSION_MODES)[number]>("permissionMode", "default");
