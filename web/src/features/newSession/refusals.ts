import { ApiError } from "../../api/http";
import { lookUp } from "../../ui/i18n";
import { words } from "./i18n";

/** For a request's `catch`. It words a refusal of the branch or the base, which the app's own dictionary lacks. */
export function reword(error: unknown): never {
  const message = error instanceof ApiError && lookUp(words.refusals, error.code);
  throw message ? new ApiError(error.code, message) : error;
}
