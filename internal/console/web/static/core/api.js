// Calls to the node that served the page. The token is kept for this tab only, and travels only in a header.
import { Store } from "./store.js";

/** Whether the node wants a token that this tab does not have. */
export const signedOut = new Store(false);
/** When the node stopped answering, or null while it answers. */
export const unreachableSince = new Store(null);

export const hasToken = () => sessionStorage.getItem("token") !== null;

export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token: it has spaces or unusual characters.");
  await call("GET", "info", { token });
  sessionStorage.setItem("token", token);
  signedOut.set(false);
}

export function signOut() {
  sessionStorage.removeItem("token");
  location.reload(); // Which forgets drafts and data too.
}

/** Returns the path of a job, or of something that belongs to it. */
export const jobPath = (...parts) => "jobs/" + parts.map(encodeURIComponent).join("/");

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class NoAnswer extends Error {
  message = "The node did not answer.";
}

async function call(method, path, { body, signal, token = sessionStorage.getItem("token") } = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  let response;
  try {
    response = await fetch(`api/${path}`, { method, headers, signal, body: JSON.stringify(body) });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    unreachableSince.set(unreachableSince.value ?? Date.now());
    throw new NoAnswer();
  }
  unreachableSince.set(null);
  if (response.ok) return response;
  if (response.status === 401) signedOut.set(true);
  const refusal = await response.json().catch(() => ({})); // A proxy's refusal need not be JSON.
  throw new Refusal(response.status, refusal.error ?? `The reply was ${response.status} ${response.statusText}.`);
}

/** Longer than a node waits for a leader, so that it can say that it has none. */
const patienceMillis = 15_000;

/** A reply that may be incomplete has the reason as its notice. */
export async function get(path, signal) {
  const response = await call("GET", path, { signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMillis)]) });
  return Object.assign(await response.json(), { notice: response.headers.get("Millrace-Notice") });
}

export async function post(path, body, signal) {
  return (await call("POST", path, { body, signal })).json();
}

export const remove = (path) => call("DELETE", path);

/** Yields the lines of a streamed reply, in arrays of those that arrived together. */
export async function* lines(method, path, body, signal) {
  const response = await call(method, path, { body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = chunk.value.split("\n");
    whole[0] = unfinished + whole[0];
    unfinished = whole.pop();
    yield whole.filter(Boolean);
  }
}
