// A streamed result: as a table that is kept up to date, or as the changes that made it.
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { Table as TableIcon } from "../lib/icons.js";
import { count, duration, plural } from "../core/format.js";
import { maxRows, sorted, textOf } from "../core/rows.js";
import { Button, Segments } from "./controls.js";
import { Badge, Empty, Failure, Notice } from "./feedback.js";
import { Card } from "./layout.js";

const pageRows = 200;

/** Returns a ref for a box that stays scrolled to its end as it grows, unless the user has scrolled away. */
export function useFollowing(enabled = true) {
  const box = useRef();
  const element = box.current;
  const wasAtEnd = !element || element.scrollHeight - element.scrollTop - element.clientHeight < 40;
  useLayoutEffect(() => {
    if (enabled && wasAtEnd) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  return box;
}

export function Results({ result, children: hint }) {
  if (!result) return html`<${Card} title="Results"><${Empty} icon=${TableIcon} title="Nothing has run yet">${hint}<//><//>`;
  return html`<${Streamed} key=${result.startedAt} result=${result} />`;
}

function Streamed({ result }) {
  const [view, setView] = useState(result.tailOf ? "Changes" : "Table");
  const [page, setPage] = useState(null);
  const [chosenOrder, setOrder] = useState(null);
  const isChanges = view === "Changes";
  // Rows that change are in order from the start, which keeps each in its place.
  const order = isChanges ? null : (chosenOrder ?? (result.updates ? { column: 0, sign: 1 } : null));
  const all = isChanges ? result.changes : order ? sorted(result.rows, order) : [...result.rows];
  const follows = page === null && !order && Boolean(result.endless || result.tailOf);
  const first = Math.max(0, follows ? all.length - pageRows : Math.min(page ?? 0, all.length - 1));
  const rows = all.slice(first, first + pageRows);
  const box = useFollowing(follows);

  const actions = html`
    ${result.updates && !result.tailOf && html`<${Segments} label="View" options=${["Table", "Changes"]} value=${view} onValue=${setView} />`}
    <${Badge} state=${result.state} />
  `;
  return html`
    <${Card} title=${result.tailOf ? `Tail of ${result.tailOf}` : "Results"} about=${summary(result, isChanges)} actions=${actions}>
      <${Failure} error=${result.error} />
      ${result.notices.map((notice) => html`<${Notice} tone="warning">${notice}<//>`)}
      ${rows.length > 0 && html`
        <div class="scroll rows" ref=${box} tabindex="0">
          <${Rows} columns=${result.columns} rows=${rows} hasOps=${isChanges} order=${order} onOrder=${setOrder} />
        </div>
      `}
      ${rows.length === 0 && !result.error && html`<${Empty} title=${result.state === "running" ? "Waiting for rows" : "No rows"} />`}
      ${all.length > pageRows && html`
        <footer>
          <span class="muted">${count(first + 1)} to ${count(first + rows.length)} of ${count(all.length)}</span>
          <${Button} look="small" disabled=${first === 0} onClick=${() => setPage(Math.max(0, first - pageRows))}>Previous<//>
          <${Button} look="small" disabled=${first + pageRows >= all.length} onClick=${() => setPage(first + pageRows)}>Next<//>
        </footer>
      `}
    <//>
  `;
}

function summary(result, isChanges) {
  return [
    isChanges ? plural(result.changeCount, "change") : plural(result.rows.size, "row"),
    !isChanges && result.forgotten > 0 && `only the latest ${count(maxRows)} are kept`,
    result.missed > 0 && `${count(result.missed)} more came too fast to show`,
    result.truncated && "cut short at the limit",
    result.tailOf && result.columns.length > 0 && "since the tail began",
    !result.tailOf && result.epoch > 0 && `as of epoch ${result.epoch}`,
    duration((result.endedAt ?? Date.now()) - result.startedAt),
  ].filter(Boolean).join(" · ");
}

const lookOf = (column) => (/^(TINYINT|SMALLINT|INT|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL)\b/.test(column.type) ? "number" : "");

function Rows({ columns, rows, hasOps, order, onOrder }) {
  const looks = columns.map(lookOf);
  const heading = ({ name, type }, column) => {
    const sign = order?.column === column ? order.sign : 0;
    return html`
      <th scope="col" class=${looks[column]} aria-sort=${["descending", "none", "ascending"][sign + 1]}>
        <button type="button" disabled=${hasOps} onClick=${() => onOrder({ column, sign: -sign || 1 })}>${name}</button><small>${type}</small>
      </th>
    `;
  };
  return html`
    <table aria-label="Results">
      <thead>
        <tr>
          ${hasOps && html`<th scope="col">Change</th>`}
          ${columns.map(heading)}
          <td class="filler" />
        </tr>
      </thead>
      <tbody>
        ${rows.map((row) => html`
          <tr key=${row.id}>
            ${hasOps && html`<td class="op ${row.op.startsWith("+") ? "good" : "error"}">${row.op}</td>`}
            ${row.values.map((value, i) => html`<td class=${looks[i]}>${cell(value)}</td>`)}
            <td class="filler" />
          </tr>
        `)}
      </tbody>
    </table>
  `;
}

function cell(value) {
  if (value === null) return html`<i class="muted">NULL</i>`;
  return html`<div>${textOf(value)}</div>`;
}
