// How the console says what state a thing is in: badges, notices, and what stands in for data that is not there.
import { html } from "../lib/preact.js";
import { CircleAlert, CircleCheck, Inbox, Info, TriangleAlert } from "../lib/icons.js";
import { NoAnswer } from "../core/api.js";
import { sentence } from "../core/format.js";
import { Icon } from "./controls.js";

const tones = {
  running: "good", alive: "good",
  starting: "info", finished: "info", done: "info", leader: "info", current: "info",
  recovering: "warning", paused: "warning", draining: "warning", leaving: "warning",
  failed: "error", dead: "error",
};

export function Badge({ state }) {
  return html`<span class="badge ${tones[state] ?? ""}">${sentence(state)}</span>`;
}

export const toneIcons = { good: CircleCheck, info: Info, warning: TriangleAlert, error: CircleAlert };

export function Notice({ tone = "info", icon = toneIcons[tone], title, children }) {
  return html`
    <div class="notice ${tone}" role=${tone === "error" ? "alert" : "status"}>
      <${Icon} of=${icon} />
      <div>${title && html`<strong>${title}</strong>`}${children}</div>
    </div>
  `;
}

export function Failure({ error }) {
  return error && html`<${Notice} tone="error"><p class="verbatim">${error.message}</p><//>`;
}

export function Empty({ icon = Inbox, title, children }) {
  return html`<div class="empty"><${Icon} of=${icon} /><strong>${title}</strong><div>${children}</div></div>`;
}

export function Loading() {
  return html`<div class="empty loading" role="status" aria-label="Loading"><span class="spinner" /></div>`;
}

/** Draws a poll's data with the function that is its child. The frame already tells of a node that does not answer. */
export function Loaded({ poll: { data, error }, children: draw }) {
  if (!data) return error ? html`<${Failure} error=${error} />` : html`<${Loading} />`;
  return html`
    <${Failure} error=${error instanceof NoAnswer ? null : error} />
    ${data.notice && html`<${Notice} tone="warning">${data.notice}<//>`}
    ${draw(data)}
  `;
}
