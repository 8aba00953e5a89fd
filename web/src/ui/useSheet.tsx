import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { OpenFile } from "./openFile";
import { openSheets } from "./openSheets";

const hosted = signal(new Map<symbol, ComponentChildren>());

// A sheet that has outlived its opener must still not outlive the screen.
addEventListener("hashchange", () => {
  hosted.value = new Map();
});

/**
 * Returns a function that opens a sheet. `SheetHost` draws it, so it stays open if this component disappears, as a
 * row does when its list changes. It then keeps the props that it last had.
 */
export function useSheet(draw: (close: () => void) => ComponentChildren) {
  const key = useRef(Symbol()).current;
  const openFile = useContext(OpenFile);

  function close() {
    hosted.value = new Map([...hosted.peek()].filter(([other]) => other !== key));
  }

  function open() {
    const sheet = (
      <OpenFile.Provider key={key} value={openFile}>
        {draw(close)}
      </OpenFile.Provider>
    );
    hosted.value = new Map(hosted.peek()).set(key, sheet);
  }

  useLayoutEffect(() => {
    if (hosted.peek().has(key)) open();
  });
  return open;
}

export const SheetHost = () => <>{[...hosted.value.values()]}</>;

/** Follows `wanted`, but turns true only while no sheet is open. Use it for a change that would replace the screen. */
export function useAfterSheets(wanted: boolean) {
  const granted = useRef(false);
  granted.current = wanted && (granted.current || !openSheets.value.length);
  return granted.current;
}
