/** A value in the page's storage, which the browser may refuse us. Null leaves nothing there. */
export function remembered(area: "localStorage" | "sessionStorage", name: string) {
  const key = `longleash.${name}`;
  return {
    get() {
      try {
        return window[area].getItem(key);
      } catch {
        return null;
      }
    },
    set(value: string | null) {
      try {
        if (value === null) window[area].removeItem(key);
        else window[area].setItem(key, value);
      } catch {
        // It then holds until the page is left.
      }
    },
  };
}
