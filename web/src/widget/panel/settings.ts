import type { Provider } from "./requests";
import { stored } from "./storedSignal";

/** The API's other modes change nothing. */
export const PERMISSION_MODES = ["default", "plan", "dontAsk"] as const;

export const provider = stored<Provider["id"]>("provider", "acp");
export const models = stored<Partial<Record<Provider["id"], string>>>("models", {});
export const permissionMode = stored<(typeof PERMISSION_MODES)[number]>("permissionMode", "default");
