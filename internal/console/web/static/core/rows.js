// The rows of a query or a tail, as they stream in.
import { useEffect, useRef, useState } from "../lib/preact.js";
import { lines } from "./api.js";

export const maxRows = 10_000;
const maxChanges = 1000;
const redrawMillis = 200;

/** Result applies changes to a table. Past maxRows it forgets the oldest row. */
class Result {
  columns = [];
  rows = new Set(); // Each {id, op, values, text}, in the order that they came.
  changes = [];
  changeCount = 0;
  notices = [];
  missed = 0;
  forgotten = 0;
  #byText = new Map(); // The equal rows that a retraction can take.

  apply(op, values) {
    const row = { id: this.changeCount++, op, values, text: JSON.stringify(values) };
    if (this.changes.push(row) >= 2 * maxChanges) this.changes.splice(0, maxChanges);
    if (op.startsWith("-")) return this.#remove(row.text);
    this.rows.add(row);
    if (!this.#byText.has(row.text)) this.#byText.set(row.text, []);
    this.#byText.get(row.text).push(row);
    if (this.rows.size > maxRows) {
      const [oldest] = this.rows;
      this.#remove(oldest.text);
      this.forgotten++;
    }
  }

  #remove(text) {
    const equal = this.#byText.get(text) ?? [];
    this.rows.delete(equal.shift());
    if (equal.length === 0) this.#byText.delete(text);
  }
}

const collator = new Intl.Collator("en");

function compare(a, b) {
  if (a === null || b === null) return (b === null) - (a === null);
  const [x, y] = [a, b].map((value) => (JSON.isRawJSON(value) ? Number(value.rawJSON) : value));
  return typeof x === "number" && typeof y === "number" ? x - y : collator.compare(textOf(x), textOf(y));
}

export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Returns rows in the order of one column, with ties settled by the others from left to right. */
export function sorted(rows, { column, sign }) {
  const inFull = (a, b) => a.reduce((order, value, i) => order || compare(value, b[i]), 0);
  return [...rows].sort(({ values: a }, { values: b }) => sign * compare(a[column], b[column]) || inFull(a, b));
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
      if (message.columns) Object.assign(result, { columns: message.columns, epoch: message.epoch, updates: message.updating, endless: message.endless });
      if (message.notice) result.notices.push(message.notice);
      result.missed += message.missed ?? 0;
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
    const result = Object.assign(new Result(), { state: "running", startedAt: Date.now(), tailOf: request.tailOf });
    const redraw = () => running.current === controller && show({ result });
    const timer = setInterval(redraw, redrawMillis);
    redraw();
    try {
      await read(result, request, controller.signal);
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
