// A job's result tables: queries over them, and their changes as they come.
import { html } from "../../lib/preact.js";
import { Play, Radio, Square, Table } from "../../lib/icons.js";
import { Button } from "../../components/controls.js";
import { Editor, useCheck } from "../../components/editor.js";
import { Empty, Loaded } from "../../components/feedback.js";
import { Card } from "../../components/layout.js";
import { Results } from "../../components/results.js";
import { jobPath } from "../../core/api.js";
import { sentence } from "../../core/format.js";
import { usePoll } from "../../core/poll.js";
import { maxRows, useRows } from "../../core/rows.js";
import { useDraft } from "../../core/store.js";

const selectAll = (table) => `SELECT * FROM \`${table.name.replaceAll("`", "``")}\` LIMIT 100;`;

export function Tables({ job }) {
  const tables = usePoll(jobPath(job.name, "tables"), 30_000);
  return html`
    <${Loaded} poll=${tables}>
      ${(list) => list.length
        ? html`<${Explorer} job=${job} tables=${list} />`
        : html`<${Card}><${Empty} icon=${Table} title="This job has no tables to query" /><//>`}
    <//>
  `;
}

function Explorer({ job, tables }) {
  const [script, setScript] = useDraft(`${job.id}/query`, selectAll(tables.find((table) => !table.unreadable) ?? { name: "dead_letters" }));
  const verdict = useCheck({ script, job: job.name });
  const { result, start, stop } = useRows();
  const query = (text) => start({ path: "sql/query", body: { script: text, job: job.name, limit: maxRows } });
  const tail = (table) => start({ path: jobPath(job.name, "tables", table.name, "tail"), tailOf: table.name });
  const browse = (table) => {
    setScript(selectAll(table));
    query(selectAll(table));
  };

  const actions = html`
    ${result?.state === "running" && html`<${Button} look="small" icon=${Square} onClick=${stop}>Stop<//>`}
    <${Button} look="primary small" icon=${Play} onClick=${() => query(script)}>Run<//>
  `;
  return html`
    <div class="with-tables">
      <div class="stack">${tables.map((table) => html`<${Schema} key=${table.name} table=${table} onBrowse=${browse} onTail=${tail} />`)}</div>
      <div class="stack">
        <${Card} title="Query" about="As of the last committed epoch" actions=${actions}>
          <${Editor} label="Query" look="short" value=${script} onValue=${setScript} onRun=${() => query(script)} verdict=${verdict} />
        <//>
        <${Results} result=${result}>Query these tables or <code>dead_letters</code>, or tail a table to watch it change.<//>
      </div>
    </div>
  `;
}

function Schema({ table, onBrowse, onTail }) {
  return html`
    <${Card} title=${table.name}>
      <dl class="pairs schema">
        ${table.columns.map(({ name, type }) => html`<dt>${name}${table.key?.includes(name) && html`<span class="tally">key</span>`}</dt><dd title=${type}>${type}</dd>`)}
      </dl>
      ${table.unreadable && html`<p class="hint aside">${sentence(table.unreadable)}</p>`}
      <footer>
        <${Button} look="quiet small" icon=${Table} disabled=${Boolean(table.unreadable)} aria-label="Browse ${table.name}" onClick=${() => onBrowse(table)}>Browse<//>
        <${Button} look="quiet small" icon=${Radio} aria-label="Tail ${table.name}" onClick=${() => onTail(table)}>Tail<//>
      </footer>
    <//>
  `;
}
