import { html } from "../lib/preact.js";
import { Play, Square, Workflow } from "../lib/icons.js";
import { Button } from "../components/controls.js";
import { Editor, useCheck } from "../components/editor.js";
import { OpenFile } from "../components/job-form.js";
import { Card, PageHeader } from "../components/layout.js";
import { Results } from "../components/results.js";
import { go } from "../core/route.js";
import { useRows } from "../core/rows.js";
import { drafts, useDraft } from "../core/store.js";

const example = `-- Made-up orders. Run this to watch the totals change.
CREATE TABLE orders (shop INT, price DECIMAL(4, 2)) WITH (
  'connector' = 'datagen', 'rows-per-second' = '20',
  'fields.shop.min' = '1', 'fields.shop.max' = '6'
);

SELECT shop, COUNT(*) AS orders, SUM(price) AS revenue
FROM orders
GROUP BY shop;
`;

export function SqlPage() {
  const [script, setScript] = useDraft("sql", example);
  const verdict = useCheck({ script });
  const { result, start, stop } = useRows();

  function submitAsJob() {
    drafts.set("new", script);
    go("new");
  }
  const run = verdict?.inserts ? submitAsJob : () => start({ path: "sql/query", body: { script } });

  const actions = html`
    <${OpenFile} onText=${setScript} />
    ${result?.state === "running" && html`<${Button} look="small" icon=${Square} onClick=${stop}>Stop<//>`}
    <${Button} look="primary small" icon=${verdict?.inserts ? Workflow : Play} disabled=${!script.trim()} onClick=${run}>
      ${verdict?.inserts ? "Submit as a job" : "Run"}
    <//>
  `;
  return html`
    <${PageHeader} title="SQL" about="A query runs on this node until it ends, you stop it, or you leave the page." />
    <${Card} title="Script" actions=${actions}>
      <${Editor} label="Script" value=${script} onValue=${setScript} onRun=${run} verdict=${verdict} placeholder="SELECT …" />
    <//>
    <${Results} result=${result}>Press Run, or <kbd>Ctrl</kbd> <kbd>Enter</kbd> in the editor.<//>
  `;
}
