import type { QuotaWindow } from "../../api/types";

const NEARLY_USED_PERCENT = 80;

export const percentUsed = ({ reached, usedPercent }: QuotaWindow) => (reached ? 100 : (usedPercent ?? 0));

export const isNearlyUsed = (window: QuotaWindow) => percentUsed(window) >= NEARLY_USED_PERCENT;
