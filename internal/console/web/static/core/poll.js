// Keeps pages up to date. Each poll has one request at a time, and makes none while the tab is hidden.
import { useEffect, useState } from "../lib/preact.js";
import { get } from "./api.js";
import { Store } from "./store.js";

const usualMillis = 2000;
const refreshes = new Store();

/** Makes every poll ask again now, as after a change. */
export const refresh = () => refreshes.set();

document.addEventListener("visibilitychange", refresh);

function useRepeated(key, everyMillis, load) {
  const [state, setState] = useState({});
  useEffect(() => {
    let timer, request, data;
    const stop = () => {
      clearTimeout(timer);
      request?.abort();
    };
    const ask = async () => {
      stop();
      if (document.hidden) return;
      const { signal } = (request = new AbortController());
      const outcome = await load(data, signal).then((data) => ({ data }), (error) => ({ data, error }));
      if (signal.aborted) return;
      data = outcome.data;
      setState({ key, ...outcome });
      timer = setTimeout(ask, outcome.error ? usualMillis : everyMillis);
    };
    const unwatch = refreshes.watch(ask);
    ask();
    return () => {
      unwatch();
      stop();
    };
  }, [key]);
  return state.key === key ? state : {};
}

/** Returns {data, error} for a path. After an error, data is the last that was seen. */
export function usePoll(path, everyMillis = usualMillis) {
  return useRepeated(path, everyMillis, (_, signal) => get(path, signal));
}

/** Is usePoll for a list that grows: it asks only for what is after the last item's cursor, and keeps the latest. */
export function useGrowing(path, { cursor, keep, everyMillis = usualMillis }) {
  return useRepeated(path, everyMillis, async (held = [], signal) => {
    const after = held.at(-1)?.[cursor] ?? 0;
    const fresh = (await get(`${path}?after=${after}`, signal)).filter((item) => item[cursor] > after);
    return fresh.length ? [...held, ...fresh].slice(-keep) : held;
  });
}

/** Is usePoll for several paths at once. Its data is an array of their replies. */
export function usePollAll(paths, everyMillis = usualMillis) {
  return useRepeated(paths.join(" "), everyMillis, (_, signal) => Promise.all(paths.map((path) => get(path, signal))));
}

/** Returns {run, busy, error, result} for something that the user asks for. */
export function useAction() {
  const [state, setState] = useState({});
  const run = async (act) => {
    setState({ busy: true });
    setState(await act().then((result) => ({ result }), (error) => ({ error })));
    refresh();
  };
  return { ...state, run };
}
