import type { Approval } from "../../api/types";

export const needsAPerson = (approval: Approval) => approval.verdict.action === "ask";
