/**
 * Has `seen` told of each call of a method of the browser's, once it has returned. The caller gets the
 * method's own result, or what `seen` gives in its place, whatever goes wrong in `seen`.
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
