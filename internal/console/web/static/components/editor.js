// The SQL editor, which marks a script's errors in place as it is typed.
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { CircleAlert } from "../lib/icons.js";
import { post } from "../core/api.js";
import { Icon } from "./controls.js";

const quietMillis = 500;

/** Returns the node's {errors, inserts} for a script, once typing has paused, and undefined until then. */
export function useCheck(request) {
  const key = JSON.stringify(request);
  const [checked, setChecked] = useState({});
  useEffect(() => {
    if (!request.script.trim()) return;
    const controller = new AbortController();
    const check = () => post("sql/check", request, controller.signal).then((verdict) => setChecked({ key, verdict }));
    const timer = setTimeout(() => check().catch(() => {}), quietMillis); // Running the script says what is wrong.
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [key]);
  return checked.key === key ? checked.verdict : undefined;
}

export function Editor({ label, value, onValue, onRun, verdict, placeholder = "", look = "" }) {
  const host = useRef();
  const handlers = useRef();
  handlers.current = { value, onValue, onRun };
  const [editor, setEditor] = useState();
  const errors = verdict?.errors ?? [];

  useLayoutEffect(() => {
    // The library is most of the console's size, so only pages with an editor load it.
    const opening = import("./sql-view.js").then(({ SqlView }) => host.current && new SqlView(host.current, label, placeholder, handlers));
    opening.then(setEditor);
    return () => opening.then((opened) => opened?.destroy());
  }, []);
  useLayoutEffect(() => editor?.setText(value), [editor, value]);
  useEffect(() => editor?.mark(errors), [editor, verdict]);

  return html`
    <div class="editor ${look}">
      <div class="text" ref=${host} />
      <div class="problems" role="status">
        ${errors.map((error) => html`
          <button type="button" onClick=${() => editor.goTo(error)}>
            <${Icon} of=${CircleAlert} />${error.line > 0 && html`<b>Line ${error.line}</b>`}<span class="verbatim">${error.message}</span>
          </button>
        `)}
      </div>
    </div>
  `;
}
