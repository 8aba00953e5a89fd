export const TERMINAL = "the terminal";

/** Says who answered. "Allowed by the terminal" would read as if no person had. */
export const byWhom = (name: string) => `${name === TERMINAL ? "in" : "by"} ${name}`;
