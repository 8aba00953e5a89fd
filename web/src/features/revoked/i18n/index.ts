import { language } from "../../../ui/i18n";
import { en } from "./en";
import { ko } from "./ko";

/** These words are kept out of the app's dictionary, so that the first load doesn't carry them. */
export const words = language === "ko" ? ko : en;
