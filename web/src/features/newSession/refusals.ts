import { ApiError } from "../../api/http";
import { lookUp } from "../../ui/i18n";
import { words } from "./i18n";

/** For a request's `catch`. It words a refusal of the branch or the base, which the app's own dictionary lacks. */
export function reword(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  throw new ApiError(error.code, lookUp(words.refusals, error.code) ?? error.message);
}
