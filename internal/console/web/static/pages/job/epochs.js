import { html, useEffect, useState } from "../../lib/preact.js";
import { RotateCcw } from "../../lib/icons.js";
import { Button } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { Badge, Empty, Loaded } from "../../components/feedback.js";
import { Card, Table } from "../../components/layout.js";
import { jobPath, post } from "../../core/api.js";
import { ago, bytes, clock, count, duration, moment, nothing, plural } from "../../core/format.js";
import { useAction, useGrowing, usePoll } from "../../core/poll.js";
import { SavepointButton } from "./actions.js";

export function Epochs({ job }) {
  const epochs = usePoll(jobPath(job.name, "epochs"), 5000);
  const [target, setTarget] = useState(null);
  const rollBack = (epoch) => html`<${Button} look="quiet small" icon=${RotateCcw} aria-label="Roll back to epoch ${epoch.epoch}" onClick=${() => setTarget(epoch)}>Roll back<//>`;
  const columns = [
    { title: "Epoch", cell: (epoch) => html`<b>${count(epoch.epoch)}</b>${epoch.last_epoch > epoch.epoch && html`<span class="muted" title="These changed nothing"> to ${count(epoch.last_epoch)}</span>`}` },
    { title: "Taken", cell: (epoch) => html`${moment(epoch.taken_at_millis)} <span class="muted">· ${ago(epoch.taken_at_millis)}</span>` },
    { title: "Revision", look: "number", cell: (epoch) => epoch.revision },
    { title: "State", look: "number", cell: (epoch) => bytes(epoch.state_bytes) },
    { title: "Offsets", look: "wide", cell: (epoch) => html`<${Offsets} ...${epoch} />` },
    { title: "", look: "number slim", cell: (epoch) => (epoch.current ? html`<${Badge} state="current" />` : rollBack(epoch)) },
  ];
  return html`
    <${Card} title="Retained epochs" about="The job can be rolled back to any of these" actions=${html`<${SavepointButton} job=${job} />`}>
      <${Loaded} poll=${epochs}>
        ${(list) => list.length
          ? html`<${Table} label="Epochs" columns=${columns} rows=${list} rowKey=${(epoch) => `${epoch.generation}/${epoch.epoch}`} />`
          : html`<${Empty} title="No epoch has committed yet" />`}
      <//>
    <//>
    <${Recent} job=${job} />
    ${target && html`<${RollbackDialog} job=${job} target=${target} onClose=${() => setTarget(null)} />`}
  `;
}

const number = (title, format, field) => ({ title, look: "number", cell: (record) => format(record[field]) });

const progressColumns = [
  { title: "Epoch", cell: (record) => count(record.epoch) },
  { title: "Taken", cell: (record) => clock(record.taken_at_millis) },
  number("Rows read", count, "rows_read"),
  number("Rows written", count, "rows_written"),
  number("Saved", bytes, "saved_bytes"),
  number("Capture", duration, "capture_millis"),
  number("Commit", duration, "commit_millis"),
  number("Publish", duration, "publish_millis"),
  number("In all", duration, "duration_millis"),
];

function Recent({ job }) {
  const records = useGrowing(jobPath(job.name, "progress"), { cursor: "epoch", keep: 10, everyMillis: 5000 }).data ?? [];
  return records.length > 0 && html`
    <${Card} title="Progress" about="What the latest epochs did, and how long they took">
      <${Table} label="Progress" columns=${progressColumns} rows=${records.toReversed()} />
    <//>
  `;
}

function Offsets({ offsets, splits, fault }) {
  const [isOpen, setOpen] = useState(false);
  const text = ({ source, split, offset }) => `${[source, split].filter(Boolean).join(" ")}: ${offset}`;
  if (fault) return html`<p class="muted clipped" title=${fault}>${fault}</p>`;
  if (offsets.length < 2) return offsets.length ? html`<p class="mono clipped" title=${text(offsets[0])}>${text(offsets[0])}</p>` : nothing;
  return html`
    <details onToggle=${(event) => setOpen(event.target.open)}>
      <summary>${plural(splits, "split")}${splits > offsets.length && `, of which the last ${offsets.length} are here`}</summary>
      ${isOpen && offsets.map((offset) => html`<p class="mono verbatim">${text(offset)}</p>`)}
    </details>
  `;
}

function RollbackDialog({ job, target, onClose }) {
  const rollBack = (dry_run) => post(jobPath(job.name, "rollback"), { epoch: target.epoch, dry_run });
  const trial = useAction();
  useEffect(() => void trial.run(() => rollBack(true)), []);
  return html`
    <${Dialog} title="Roll back to epoch ${target.epoch}?" verb="Roll back" look="primary danger" disabled=${!trial.result} act=${() => rollBack(false)} onClose=${onClose}>
      <p>The job returns to the state and the script that it had on ${moment(target.taken_at_millis)}, and is then paused.</p>
      <${Loaded} poll=${{ data: trial.result, error: trial.error }}>
        ${({ effects }) => effects?.length > 0 && html`<ul class="effects" aria-label="Effects">${effects.map((effect) => html`<li class="verbatim">${effect}</li>`)}</ul>`}
      <//>
    <//>
  `;
}
