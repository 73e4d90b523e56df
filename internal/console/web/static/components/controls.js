// Buttons, fields and other small parts.
import { h, html, useId } from "../lib/preact.js";

export function Icon({ of }) {
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${of.map(([tag, attributes]) => h(tag, attributes))}</svg>`;
}

/** A button, or with href a link that looks like one. Its look is primary, danger, quiet or small, or several. */
export function Button({ icon, look = "", busy, disabled, children, ...rest }) {
  const content = html`${busy ? html`<span class="spinner" />` : icon && html`<${Icon} of=${icon} />`}${children}`;
  if (rest.href) return html`<a class="button ${look}" ...${rest}>${content}</a>`;
  return html`<button type="button" class="button ${look}" disabled=${busy || disabled} ...${rest}>${content}</button>`;
}

export function Field({ label, hint, value, onValue, options, ...rest }) {
  const id = useId();
  const common = { id, value, onInput: (event) => onValue(event.target.value), "aria-describedby": hint ? `${id}-hint` : undefined, ...rest };
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${options
        ? html`<select ...${common}>${options.map((option) => html`<option value=${option}>${option}</option>`)}</select>`
        : html`<input autocomplete="off" spellcheck=${false} ...${common} />`}
      ${hint && html`<p class="hint" id="${id}-hint">${hint}</p>`}
    </div>
  `;
}

export function Checkbox({ checked, onValue, children }) {
  return html`
    <label class="checkbox">
      <input type="checkbox" checked=${checked} onChange=${(event) => onValue(event.target.checked)} />
      <span>${children}</span>
    </label>
  `;
}

export function Filter({ label, value, onValue }) {
  return html`<input type="search" class="filter" aria-label=${label} placeholder=${label} value=${value} onInput=${(event) => onValue(event.target.value)} />`;
}

/** A choice of one among a few words. */
export function Segments({ label, options, value, onValue }) {
  return html`
    <div class="segments" role="group" aria-label=${label}>
      ${options.map((option) => html`<button type="button" aria-pressed=${option === value} onClick=${() => onValue(option)}>${option}</button>`)}
    </div>
  `;
}

export function Form({ onSubmit, children, ...rest }) {
  const submit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return html`<form onSubmit=${submit} ...${rest}>${children}</form>`;
}
