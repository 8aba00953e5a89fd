/**
 * Wraps a browser method so that `listener` runs after each call. The caller gets the listener's return value if there
 * is one, and otherwise the method's own result, even if the listener throws.
 */
export function observe<Owner extends object>(
  owner: Owner,
  method: keyof Owner,
  // biome-ignore lint/suspicious/noExplicitAny: each caller names the types of the method that it observes
  listener: (args: any, self: any, result: any) => unknown,
) {
  owner[method] = new Proxy(owner[method] as Owner[keyof Owner] & (() => unknown), {
    apply(original, self, args) {
      const result = Reflect.apply(original, self, args);
      try {
        return listener(args, self, result) ?? result;
      } catch {
        return result;
      }
    },
  });
}
