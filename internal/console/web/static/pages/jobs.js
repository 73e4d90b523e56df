import { html, useState } from "../lib/preact.js";
import { Plus, Search, Workflow } from "../lib/icons.js";
import { Sparkline } from "../components/chart.js";
import { Button, Filter } from "../components/controls.js";
import { Badge, Empty, Loaded } from "../components/feedback.js";
import { Card, PageHeader, Stat, Table } from "../components/layout.js";
import { ago, bytes, compact, count, moment, nothing } from "../core/format.js";
import { isActive, useHistory } from "../core/jobs.js";
import { usePoll } from "../core/poll.js";
import { link } from "../core/route.js";

/** Each trend is a request of its own, so a long list draws only so many. */
const maxTrends = 20;

export function JobsPage() {
  const jobs = usePoll("jobs");
  return html`
    <${PageHeader} title="Jobs"><${Button} look="primary" icon=${Plus} href=${link("new")}>New job<//><//>
    <${Loaded} poll=${jobs}>${(list) => (list.length ? html`<${Totals} jobs=${list} /><${JobList} jobs=${list} />` : html`<${NoJobs} />`)}<//>
  `;
}

function NoJobs() {
  return html`
    <${Card}>
      <${Empty} icon=${Workflow} title="No jobs yet">
        <a href=${link("new")}>Submit a script</a>, <a href=${link("sql")}>try a query</a>, or run <code>millrace submit job.sql</code>
      <//>
    <//>
  `;
}

function Totals({ jobs }) {
  const having = (...states) => jobs.filter((job) => states.includes(job.state)).length;
  return html`
    <dl class="card stats">
      <${Stat} label="Running" value=${having("running")} />
      <${Stat} label="Starting or recovering" value=${having("starting", "recovering")} />
      <${Stat} label="Paused" value=${having("paused")} />
      <${Stat} label="Failed" value=${having("failed")} />
      <${Stat} label="State" value=${bytes(jobs.reduce((sum, job) => sum + job.state_bytes, 0))} />
    </dl>
  `;
}

function JobList({ jobs }) {
  const [filter, setFilter] = useState("");
  const shown = jobs.filter((job) => `${job.name} ${job.state}`.toLowerCase().includes(filter.toLowerCase()));
  const trending = shown.filter(isActive).slice(0, maxTrends);
  const columns = [
    { title: "Name", look: "wide", cell: (job) => html`<a class="name" href=${link("jobs", job.name)}>${job.name}</a><p class="hint clipped" title=${job.detail}>${job.detail.split("\n")[0]}</p>` },
    { title: "Status", cell: (job) => html`<${Badge} state=${job.state} />` },
    { title: "Reading", look: "number", cell: (job) => (trending.includes(job) ? html`<${Trend} name=${job.name} />` : nothing) },
    { title: "Rows read", look: "number", cell: (job) => count(job.rows_read) },
    { title: "Rows written", look: "number", cell: (job) => count(job.rows_written) },
    { title: "State", look: "number", cell: (job) => bytes(job.state_bytes) },
    { title: "Epoch", look: "number", cell: (job) => count(job.epoch) },
    { title: "Submitted", look: "number muted", cell: (job) => html`<span title=${moment(job.submitted_at_millis)}>${ago(job.submitted_at_millis)}</span>` },
  ];
  return html`
    <${Card} title="All jobs" about=${jobs.length} actions=${html`<${Filter} label="Filter by name or status" value=${filter} onValue=${setFilter} />`}>
      ${shown.length ? html`<${Table} label="Jobs" columns=${columns} rows=${shown} rowKey=${(job) => job.id} />` : html`<${Empty} icon=${Search} title="No job matches" />`}
    <//>
  `;
}

function Trend({ name }) {
  const rates = (useHistory(name, 5000).data ?? []).slice(-60).map((point) => point.rows_read_per_second);
  return html`<span class="trend"><${Sparkline} values=${rates} /><span>${rates.length ? `${compact(rates.at(-1))}/s` : nothing}</span></span>`;
}
