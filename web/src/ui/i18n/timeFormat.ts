const HALF_A_YEAR_MS = 183 * 86_400_000;

/** Returns a function that formats a time in this device's zone, with the date unless it is today. */
export function timeFormat(language: string) {
  const clock = { hour: "numeric", minute: "2-digit" } as const;
  const day = { ...clock, month: "short", day: "numeric" } as const;
  const today = new Intl.DateTimeFormat(language, { timeStyle: "short" });
  const near = new Intl.DateTimeFormat(language, day);
  return (at: string) => {
    const [then, now] = [new Date(at), new Date()];
    if (then.toDateString() === now.toDateString()) return today.format(then);
    if (Math.abs(+then - +now) < HALF_A_YEAR_MS) return near.format(then);
    return then.toLocaleString(language, { ...day, year: "numeric" });
  };
}
