// A bundle lists every file that its dynamic imports need. This step between keeps that list out of the first load.
export const loadComparison = async () => (await import("./ComparisonScreen")).ComparisonScreen;
export const loadNewComparison = async () => (await import("./NewComparisonScreen")).NewComparisonScreen;
