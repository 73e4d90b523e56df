// The rows of a query or a tail, as they stream in.
import { useEffect, useRef, useState } from "../lib/preact.js";
import { lines } from "./api.js";

export const maxRows = 10_000;
const maxChanges = 1000;
const redrawMillis = 200;

/** Result applies changes to a table. Past maxRows it forgets the oldest row. */
class Result {
  columns = [];
  rows = new Map(); // Each {id, values, text, changedAt}, by id, in the order of the table.
  changes = [];
  changeCount = 0;
  forgotten = 0;
  updates = false;
  #ids = new Map(); // The ids of the rows with a text.
  #vacated = null; // The id of the row that an update has just taken back, whose place the new row takes.

  apply(op, values) {
    const id = this.changeCount++;
    const text = JSON.stringify(values);
    if (this.changes.push({ id, op, values }) >= 2 * maxChanges) this.changes.splice(0, maxChanges);
    if (op !== "+U") this.rows.delete(this.#vacated);
    const place = op === "+U" ? (this.#vacated ?? id) : id;
    this.#vacated = null;
    this.updates ||= op !== "+I";
    if (op === "-U") this.#vacated = this.#take(text);
    else if (op === "-D") this.rows.delete(this.#take(text));
    else this.#put({ id: place, values, text, changedAt: op === "+U" ? id : null });
  }

  /** Drops a row whose update never came, as when a filter took the new row out. */
  settle() {
    this.rows.delete(this.#vacated);
  }

  #put(row) {
    this.rows.set(row.id, row);
    if (!this.#ids.has(row.text)) this.#ids.set(row.text, new Set());
    this.#ids.get(row.text).add(row.id);
    if (this.rows.size > maxRows) {
      const [oldest] = this.rows.values();
      this.rows.delete(this.#take(oldest.text));
      this.forgotten++;
    }
  }

  #take(text) {
    const ids = this.#ids.get(text);
    if (!ids) return null;
    const [id] = ids;
    ids.delete(id);
    if (ids.size === 0) this.#ids.delete(text);
    return id;
  }
}

/** Keeps the digits of a number that a double would change, such as a large BIGINT or the DECIMAL 1.50. */
const exactly = (_, value, { source }) => (typeof value === "number" && source !== String(value) ? JSON.rawJSON(source) : value);

const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

async function read(result, request, signal) {
  for await (const batch of lines(request.body ? "POST" : "GET", request.path, request.body, signal)) {
    for (const line of batch) {
      const message = JSON.parse(line, exactly);
      if (message.error) throw new Error(message.error);
      if (message.done) return Object.assign(result, { truncated: message.truncated });
      if (message.op) result.apply(message.op, message.row);
      if (message.columns) Object.assign(result, { columns: message.columns, epoch: message.epoch });
    }
    await pause(0); // A flood of rows must leave room for a click on Stop.
  }
  throw new Error("The connection ended before the query did.");
}

/** Returns {result, start, stop}. A result's state is running, done, stopped or failed. Leaving the page stops it. */
export function useRows() {
  const [{ result }, show] = useState({});
  const running = useRef();
  const stop = () => running.current?.abort();
  useEffect(() => stop, []);

  async function start(request) {
    stop();
    const controller = (running.current = new AbortController());
    const result = Object.assign(new Result(), { state: "running", startedAt: Date.now(), isTail: request.isTail });
    const redraw = () => running.current === controller && show({ result });
    const timer = setInterval(redraw, redrawMillis);
    redraw();
    try {
      await read(result, request, controller.signal);
      result.settle();
      result.state = "done";
    } catch (error) {
      Object.assign(result, controller.signal.aborted ? { state: "stopped" } : { state: "failed", error });
    }
    result.endedAt = Date.now();
    clearInterval(timer);
    redraw();
  }

  return { result, start, stop };
}
