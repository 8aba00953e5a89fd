/** The fields of `edited` that differ from `before`. Sending only those keeps what another device changed meanwhile. */
export function changedFields<T extends object>(before: Record<keyof T, unknown>, edited: T): Partial<T> {
  const hasChanged = ([field, value]: [string, unknown]) =>
    JSON.stringify(value) !== JSON.stringify(before[field as keyof T]);
  return Object.fromEntries(Object.entries(edited).filter(hasChanged)) as Partial<T>;
}
