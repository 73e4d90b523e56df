import { html, useMemo, useState } from "../../lib/preact.js";
import { Chart } from "../../components/chart.js";
import { Segments } from "../../components/controls.js";
import { Loaded } from "../../components/feedback.js";
import { StageGraph } from "../../components/graph.js";
import { Card, Stat } from "../../components/layout.js";
import { jobPath } from "../../core/api.js";
import { bytes, compact, count, duration } from "../../core/format.js";
import { latest, useHistory } from "../../core/jobs.js";
import { usePoll } from "../../core/poll.js";
import { Status } from "./status.js";

export function Overview({ job }) {
  const status = usePoll(jobPath(job.name, "status")).data;
  const graph = usePoll(jobPath(job.name, "graph"));
  const history = useHistory(job.name);
  const flagOf = (stage) => status?.findings?.find((finding) => finding.stage === stage.id && finding.severity !== "info")?.severity;
  return html`
    <${Status} job=${job} status=${status} />
    <${Figures} job=${job} now=${latest(job, history.data)} />
    <${Loaded} poll=${graph}>
      ${({ stages }) => stages.length > 0 && html`
        <${Card} title="Graph" about="Choose a stage to see its steps"><${StageGraph} stages=${stages} flagOf=${flagOf} /><//>
      `}
    <//>
    ${history.data?.length > 0 && html`<${Charts} history=${history.data} />`}
  `;
}

function Figures({ job, now }) {
  const since = job.generation > 1 ? " in this generation" : "";
  return html`
    <dl class="card stats">
      <${Stat} label="Reading" value=${compact(now?.rows_read_per_second)} unit=${now && "rows/s"} note="${count(job.rows_read)} read${since}" />
      <${Stat} label="Writing" value=${compact(now?.rows_written_per_second)} unit=${now && "rows/s"} note="${count(job.rows_written)} written${since}" />
      <${Stat} label="Lag" value=${duration(now?.lag_millis)} note="of the watermark" />
      <${Stat} label="State" value=${bytes(job.state_bytes)} note=${job.copies === 1 ? "1 copy" : `${job.copies} copies`} />
      <${Stat} label="Epoch" value=${count(job.epoch)} note="the last committed" />
    </dl>
  `;
}

const spans = { "1 min": 60_000, "5 min": 300_000, "10 min": 600_000 };
const wholeSteps = Array.from({ length: 39 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));
const byteSteps = Array.from({ length: 50 }, (_, power) => 2 ** power);
const timeSteps = [
  [1, [1, 2, 5, 10, 20, 50, 100, 200, 500]], [1000, [1, 2, 5, 10, 15, 30]], [60_000, [1, 2, 5, 10, 15, 30]],
  [3_600_000, [1, 2, 6, 12]], [86_400_000, [1, 2, 5, 10, 50, 100, 500, 1000, 10_000, 1e6]],
].flatMap(([unit, multiples]) => multiples.map((multiple) => unit * multiple));

const charts = [
  {
    title: "Throughput", about: "rows a second", format: compact, steps: wholeSteps,
    series: [{ label: "Read", field: "rows_read_per_second", tint: "accent" }, { label: "Written", field: "rows_written_per_second", tint: "violet" }],
  },
  { title: "Lag", about: "the watermark behind the clock", format: duration, steps: timeSteps, series: [{ field: "lag_millis", tint: "warning" }] },
  { title: "State", about: "at each epoch", format: bytes, steps: byteSteps, series: [{ field: "state_bytes", tint: "good" }] },
];
const fileBacklog = { title: "Backlog", about: "of files", format: bytes, steps: byteSteps, series: [{ field: "backlog_bytes", tint: "accent" }] };
const recordBacklog = { title: "Backlog", about: "in records", format: compact, steps: wholeSteps, series: [{ field: "backlog_records", tint: "accent" }] };

function Charts({ history }) {
  const [span, setSpan] = useState("5 min");
  const points = useMemo(() => history.filter((point) => point.at_millis >= history.at(-1).at_millis - spans[span]), [history, span]);
  const hasRecords = history.some((point) => point.backlog_records != null);
  const hasFiles = !hasRecords || history.some((point) => point.backlog_bytes > 0);
  const shown = [...charts, hasFiles && fileBacklog, hasRecords && recordBacklog].filter(Boolean);
  return html`
    <div class="section-header"><h2>History</h2><${Segments} label="Span of the charts" options=${Object.keys(spans)} value=${span} onValue=${setSpan} /></div>
    <div class="charts">${shown.map((chart) => html`<${Chart} key=${chart.about} ...${chart} points=${points} />`)}</div>
  `;
}
