/**
 * A lost request and a slow one look alike. So the first try gets all the time that `limits` allow,
 * while a second is made afresh every `repeatAfterMs`. The first to settle wins.
 */
export async function hedged<T>(
  attempt: (signal: AbortSignal) => Promise<T>,
  limits: AbortSignal[],
  repeatAfterMs?: number,
) {
  const patient = new AbortController();
  let eager: AbortController | undefined;
  let timer: ReturnType<typeof setInterval> | undefined;

  const winner = await new Promise<{ controller: AbortController; outcome: Promise<T> }>((resolve) => {
    const start = (controller: AbortController) => {
      const outcome = attempt(AbortSignal.any([controller.signal, ...limits]));
      const settled = () => controller.signal.aborted || resolve({ controller, outcome });
      outcome.then(settled, settled);
    };
    start(patient);
    if (!repeatAfterMs) return;
    timer = setInterval(() => {
      eager?.abort();
      eager = new AbortController();
      start(eager);
    }, repeatAfterMs);
  });

  clearInterval(timer);
  for (const controller of [patient, eager]) if (controller !== winner.controller) controller?.abort();
  return winner.outcome;
}
