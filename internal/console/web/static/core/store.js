// Values that outlive a component.
import { useLayoutEffect, useState } from "../lib/preact.js";

export class Store {
  listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }

  /** Calls listener at each change, and returns a function that stops it. */
  watch(listener) {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore(store) {
  const [, setValue] = useState(store.value);
  useLayoutEffect(() => store.watch(setValue), [store]);
  return store.value;
}

/** Scripts can hold passwords, so drafts are kept in memory, where they last until the page is left or reloaded. */
export const drafts = new Map();

/** Is useState for text that survives a visit to another page of the console. */
export function useDraft(key, initial = "") {
  const [text, setText] = useState(drafts.get(key) ?? initial);
  const set = (next) => {
    drafts.set(key, next);
    setText(next);
  };
  return [text, set];
}
