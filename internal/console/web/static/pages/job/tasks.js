import { html } from "../../lib/preact.js";
import { Empty } from "../../components/feedback.js";
import { Card, Table } from "../../components/layout.js";
import { bytes, count, nothing, plural, watermark } from "../../core/format.js";
import { slotOf } from "../../core/jobs.js";

const columns = [
  { title: "Task", cell: (task) => html`<span class="chip ${task.kind}" title=${task.kind}>${slotOf(task).stage}/${slotOf(task).partition}</span>` },
  { title: "Step", look: "wide", cell: (task) => html`<p class="clipped" title=${task.label}>${task.label}</p>` },
  { title: "Node", cell: (task) => task.node || nothing },
  { title: "Key groups", look: "number", cell: (task) => (task.kind === "partition" ? `${task.first_key_group}–${task.end_key_group - 1}` : nothing) },
  { title: "Read", look: "number", cell: (task) => count(task.rows_read || null) },
  { title: "Received", look: "number", cell: (task) => count(task.rows_received || null) },
  { title: "Written", look: "number", cell: (task) => count(task.rows_written || null) },
  { title: "State", look: "number", cell: (task) => bytes(task.state_bytes) },
  { title: "Watermark (UTC)", look: "number", cell: (task) => watermark(task.watermark) },
];

export function Tasks({ job }) {
  const tasks = job.tasks ?? [];
  if (tasks.length === 0) return html`<${Card}><${Empty} title="No task is running">A job has tasks while it runs.<//><//>`;
  return html`
    <${Card} title="Tasks" about="${count(tasks.length)} on ${plural(new Set(tasks.map((task) => task.node)).size, "node")}, numbered stage/partition">
      <${Table} label="Tasks" columns=${columns} rows=${tasks} rowKey=${(task) => task.identity} />
    <//>
  `;
}
