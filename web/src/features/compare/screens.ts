// One screen leads to the other, so they load together. The first load then lists only one set of their files.
export { ComparisonScreen } from "./ComparisonScreen";
export { NewComparisonScreen } from "./NewComparisonScreen";
