// What a job has printed, and what the nodes have logged about it.
import { html, useState } from "../../lib/preact.js";
import { Filter } from "../../components/controls.js";
import { Empty, Loaded } from "../../components/feedback.js";
import { Card } from "../../components/layout.js";
import { useFollowing } from "../../components/results.js";
import { jobPath } from "../../core/api.js";
import { clock, moment } from "../../core/format.js";
import { useGrowing } from "../../core/poll.js";

export function Output({ job }) {
  return html`
    <${Lines} title="Printed output" path=${jobPath(job.name, "output")}>
      <${Empty} title="Nothing has been printed">Rows that go to a table with <code>'connector' = 'print'</code> appear here.<//>
    <//>
  `;
}

export function Logs({ job }) {
  return html`<${Lines} title="Logs" path=${jobPath(job.name, "logs")} hasLevels><${Empty} title="Nothing has been logged" /><//>`;
}

function Lines({ title, path, hasLevels, children: empty }) {
  const poll = useGrowing(path, { cursor: "sequence", keep: 1000 });
  const [filter, setFilter] = useState("");
  const box = useFollowing();
  const matches = (line) => `${line.node} ${line.level} ${line.text}`.toLowerCase().includes(filter.toLowerCase());
  const draw = (line) => html`
    <div class="line" key=${line.sequence}>
      <time title=${moment(line.at_millis)}>${clock(line.at_millis)}</time>
      <span class="muted">${line.node}</span>
      ${hasLevels && html`<span class="level ${line.level.toLowerCase()}">${line.level}</span>`}
      <span class="verbatim">${line.text}</span>
    </div>
  `;
  return html`
    <${Card} title=${title} about="The latest lines" actions=${html`<${Filter} label="Filter lines" value=${filter} onValue=${setFilter} />`}>
      <${Loaded} poll=${poll}>
        ${(lines) => (lines.length ? html`<div class="lines" role="log" aria-live="off" tabindex="0" ref=${box}>${lines.filter(matches).map(draw)}</div>` : empty)}
      <//>
    <//>
  `;
}
