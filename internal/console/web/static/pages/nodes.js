import { html } from "../lib/preact.js";
import { Badge, Loaded, Notice } from "../components/feedback.js";
import { NodeLink } from "../components/frame.js";
import { Card, PageHeader } from "../components/layout.js";
import { jobPath } from "../core/api.js";
import { bytes, plural, sentence } from "../core/format.js";
import { isActive, slotOf } from "../core/jobs.js";
import { usePoll, usePollAll } from "../core/poll.js";
import { link } from "../core/route.js";

export function NodesPage({ nodes }) {
  const names = (usePoll("jobs", 5000).data ?? []).filter(isActive).map((job) => job.name);
  const jobs = usePollAll(names.map((name) => jobPath(name)), 3000).data ?? [];
  const alive = nodes.data?.filter((node) => node.state === "alive").length;
  const isLeaderless = nodes.data?.some((node) => node.role === "voter") && !nodes.data.some((node) => node.role === "leader");
  return html`
    <${PageHeader} title="Nodes" about=${nodes.data && `${alive} of ${nodes.data.length} alive`} />
    ${isLeaderless && html`<${Notice} tone="warning" title="There is no leader"><p>No epoch can commit until most of the voters are back.</p><//>`}
    <${Loaded} poll=${nodes}>${(list) => html`<div class="nodes">${list.map((node) => html`<${Node} key=${node.id} node=${node} jobs=${jobs} />`)}</div>`}<//>
    <p class="key">
      <span class="legend source">Source</span><span class="legend partition">Operator</span><span class="legend sink">Sink</span>
      <span class="muted">Each is numbered stage/partition.</span>
    </p>
  `;
}

function Node({ node, jobs }) {
  const held = jobs.map((job) => ({ job, tasks: (job.tasks ?? []).filter((task) => task.node === node.name) })).filter(({ tasks }) => tasks.length);
  const facts = [
    ["Role", node.role && sentence(node.role)],
    ["Address", node.address],
    ["Console", node.url && html`<${NodeLink} node=${node}>${node.url}<//>`],
    ["Version", node.build],
  ].filter(([, value]) => value);
  return html`
    <${Card} title=${node.name} about=${node.self && "this node"} actions=${html`<${Badge} state=${node.state} />`}>
      <dl class="pairs">${facts.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
      ${held.map(({ job, tasks }) => html`<${Holding} key=${job.id} job=${job} tasks=${tasks} />`)}
      ${held.length === 0 && html`<p class="holding muted">It holds no partitions.</p>`}
    <//>
  `;
}

function Holding({ job, tasks }) {
  const chip = (task) => {
    const { stage, partition } = slotOf(task);
    return html`<li class="chip ${task.kind}" title="${task.label}, ${bytes(task.state_bytes)}">${stage}/${partition}</li>`;
  };
  return html`
    <div class="holding">
      <a class="name" href=${link("jobs", job.name, "tasks")}>${job.name}</a>
      <span class="hint">${plural(tasks.length, "task")} · ${bytes(tasks.reduce((sum, task) => sum + task.state_bytes, 0))}</span>
      <ul>${tasks.map(chip)}</ul>
    </div>
  `;
}
