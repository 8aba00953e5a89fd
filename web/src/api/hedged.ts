/**
 * Makes a hedged request, because a lost request can't be told from a slow one. The first attempt runs until one of
 * `signals` aborts, while a second is restarted every `repeatAfterMs`. The first to settle wins.
 */
export async function hedged<T>(
  attempt: (signal: AbortSignal) => Promise<T>,
  signals: AbortSignal[],
  repeatAfterMs?: number,
) {
  const first = new AbortController();
  let repeat: AbortController | undefined;
  let timer: ReturnType<typeof setInterval> | undefined;

  const winner = await new Promise<{ controller: AbortController; result: Promise<T> }>((resolve) => {
    const start = (controller: AbortController) => {
      const result = attempt(AbortSignal.any([controller.signal, ...signals]));
      const settled = () => controller.signal.aborted || resolve({ controller, result });
      result.then(settled, settled);
    };
    start(first);
    if (!repeatAfterMs) return;
    timer = setInterval(() => {
      repeat?.abort();
      repeat = new AbortController();
      start(repeat);
    }, repeatAfterMs);
  });

  clearInterval(timer);
  for (const controller of [first, repeat]) if (controller !== winner.controller) controller?.abort();
  return winner.result;
}
