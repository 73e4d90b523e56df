import { html, useId, useLayoutEffect, useRef } from "../lib/preact.js";
import { useAction } from "../core/poll.js";
import { Button, Form } from "./controls.js";
import { Failure } from "./feedback.js";

/**
 * A modal form, open for as long as it is drawn. Its button runs act, and a failure is shown in place. On success it
 * closes, unless there is an outcome function to draw the result.
 */
export function Dialog({ title, verb, look = "primary", disabled, act, outcome, onClose, children }) {
  const dialog = useRef();
  const titleId = useId();
  const action = useAction();
  useLayoutEffect(() => dialog.current.showModal(), []);
  const close = () => dialog.current?.close();
  const submit = () => action.run(() => (outcome ? act() : act().then(close)));
  return html`
    <dialog ref=${dialog} onClose=${onClose} aria-labelledby=${titleId}>
      <${Form} onSubmit=${submit}>
        <h2 id=${titleId}>${title}</h2>
        ${action.result ? outcome(action.result) : children}
        <${Failure} error=${action.error} />
        <div class="actions">
          <${Button} onClick=${close}>Close<//>
          ${!action.result && html`<${Button} type="submit" look=${look} busy=${action.busy} disabled=${disabled}>${verb}<//>`}
        </div>
      <//>
    </dialog>
  `;
}
