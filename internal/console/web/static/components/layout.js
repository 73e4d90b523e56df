// The parts that pages are built from.
import { html } from "../lib/preact.js";
import { ChevronRight } from "../lib/icons.js";
import { useTitle } from "../core/route.js";
import { Icon } from "./controls.js";

/** A page's heading. Each of parents is [text, href]; the children are its actions. */
export function PageHeader({ title, parents = [], badge, about, children }) {
  useTitle(title);
  return html`
    <header class="page-header">
      <div>
        <div class="heading">
          ${parents.map(([text, href]) => html`<a href=${href}>${text}</a><${Icon} of=${ChevronRight} />`)}
          <h1>${title}</h1>
          ${badge}
        </div>
        ${about && html`<p class="muted">${about}</p>`}
      </div>
      <div class="actions">${children}</div>
    </header>
  `;
}

export function Card({ title, about, actions, children }) {
  return html`
    <section class="card">
      ${title && html`<header><hgroup><h2>${title}</h2><p>${about}</p></hgroup><div class="actions">${actions}</div></header>`}
      ${children}
    </section>
  `;
}

export function Stat({ label, value, unit, note }) {
  return html`
    <div class="stat">
      <dt>${label}</dt>
      <dd><span class="figure">${value}</span> <span class="muted">${unit}</span></dd>
      <dd class="hint">${note}</dd>
    </div>
  `;
}

/** Each column is {title, cell(row), look}, where look is a class such as number, mono or wide. */
export function Table({ label, columns, rows, rowKey }) {
  const cells = (row) => columns.map((column) => html`<td class=${column.look}>${column.cell(row)}</td>`);
  return html`
    <div class="scroll">
      <table aria-label=${label}>
        <thead><tr>${columns.map((column) => html`<th scope="col" class=${column.look}>${column.title}</th>`)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr key=${rowKey?.(row)}>${cells(row)}</tr>`)}</tbody>
      </table>
    </div>
  `;
}
