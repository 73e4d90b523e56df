// Addresses are in the URL's fragment, as #/jobs/clicks/epochs. They only ever choose a page, so no link can act.
import { useEffect } from "../lib/preact.js";
import { Store } from "./store.js";

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const current = () => location.hash.slice(1).split("/").filter(Boolean).map(decode);

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export const link = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");

export function go(...parts) {
  location.hash = link(...parts);
}

export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · Millrace`;
  }, [title]);
}
