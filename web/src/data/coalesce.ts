/** Wraps `task` so that runs never overlap. All calls made during a run share a single run that follows it. */
export function coalesce(task: () => Promise<void>) {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | null = null;
  return () => {
    next ??= current.then(() => {
      next = null;
      return task();
    });
    current = next.catch(() => {});
    return next;
  };
}
