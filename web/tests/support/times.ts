/** A reset time that is never today and always to come: 06:00 UTC, in three days. */
export const RESET = new Date(new Date(Date.now() + 3 * 86_400_000).setUTCHours(6, 0, 0, 0));

const dayIn = (locale: string) =>
  RESET.toLocaleDateString(locale, { month: "short", day: "numeric", timeZone: "UTC" });

export const RESET_IN_SEOUL = { en: `${dayIn("en")}, 3:00 PM`, ko: `${dayIn("ko")} 오후 3:00` };
