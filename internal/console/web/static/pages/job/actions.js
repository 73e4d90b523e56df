// What can be done to a job. Each asks first, and says what will follow.
import { html, useState } from "../../lib/preact.js";
import { Archive, Ban, Pause, Pencil, Play, Scaling, Trash } from "../../lib/icons.js";
import { Button, Checkbox, Field } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { Notice } from "../../components/feedback.js";
import { jobPath, post, remove } from "../../core/api.js";
import { bytes } from "../../core/format.js";
import { hasEnded, isActive } from "../../core/jobs.js";
import { go, link } from "../../core/route.js";

export function Actions({ job }) {
  const [{ Open }, setOpen] = useState({});
  const opener = (text, icon, dialog, look) => html`<${Button} key=${text} icon=${icon} look=${look} onClick=${() => setOpen({ Open: dialog })}>${text}<//>`;
  return html`
    ${isActive(job) ? opener("Pause", Pause, PauseDialog) : job.state !== "finished" && opener("Resume", Play, ResumeDialog, "primary")}
    <${Button} icon=${Pencil} href=${link("jobs", job.name, "update")}>Update<//>
    ${!hasEnded(job) && opener("Rescale", Scaling, RescaleDialog)}
    ${hasEnded(job) ? opener("Delete", Trash, DeleteDialog, "danger") : opener("Cancel", Ban, CancelDialog, "danger")}
    ${Open && html`<${Open} job=${job} onClose=${() => setOpen({})} />`}
  `;
}

function PauseDialog({ job, onClose }) {
  return html`
    <${Dialog} title="Pause ${job.name}?" verb="Pause" act=${() => post(jobPath(job.name, "pause"))} onClose=${onClose}>
      <p>It commits an epoch and stops reading, until you resume it.</p>
    <//>
  `;
}

function ResumeDialog({ job, onClose }) {
  return html`
    <${Dialog} title="Resume ${job.name}?" verb="Resume" act=${() => post(jobPath(job.name, "resume"))} onClose=${onClose}>
      <p>It carries on from epoch ${job.epoch}.</p>
    <//>
  `;
}

function CancelDialog({ job, onClose }) {
  return html`
    <${Dialog} title="Cancel ${job.name}?" verb="Cancel the job" look="primary danger" act=${() => post(jobPath(job.name, "cancel"))} onClose=${onClose}>
      <p>It stops. Its state is kept, so it can carry on later.</p>
    <//>
  `;
}

function DeleteDialog({ job, onClose }) {
  return html`
    <${Dialog} title="Delete ${job.name}?" verb="Delete the job" look="primary danger" act=${() => remove(jobPath(job.name)).then(() => go("jobs"))} onClose=${onClose}>
      <p>Its epochs and its ${bytes(job.state_bytes)} of state are gone for good. What it has written, and its savepoints, stay.</p>
    <//>
  `;
}

function RescaleDialog({ job, onClose }) {
  const [parallelism, setParallelism] = useState(job.parallelism || "");
  const act = () => post(jobPath(job.name, "rescale"), { parallelism: Number(parallelism) });
  return html`
    <${Dialog} title="Rescale ${job.name}" verb="Rescale" act=${act} onClose=${onClose}>
      <p>It commits an epoch and starts again, with its state shared among the new partitions.</p>
      <${Field} label="Parallelism" type="number" min="1" required hint="Partitions of each keyed step." value=${parallelism} onValue=${setParallelism} />
    <//>
  `;
}

export function SavepointButton({ job }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <${Button} look="small" icon=${Archive} onClick=${() => setOpen(true)}>Take a savepoint<//>
    ${isOpen && html`<${SavepointDialog} job=${job} onClose=${() => setOpen(false)} />`}
  `;
}

function SavepointDialog({ job, onClose }) {
  const [path, setPath] = useState("");
  const [stop, setStop] = useState(false);
  const outcome = (saved) => html`<${Notice} tone="good" title="Saved epoch ${saved.epoch}, in ${bytes(saved.bytes)}"><p class="mono verbatim">${saved.path}</p><//>`;
  return html`
    <${Dialog} title="Take a savepoint of ${job.name}" verb="Save" act=${() => post(jobPath(job.name, "savepoint"), { path, stop })} outcome=${outcome} onClose=${onClose}>
      <p>One archive of its state, from which a job can start anywhere, at any parallelism.</p>
      <${Field} label="Path" required hint="An absolute path on the node, or an s3:// URL. One that ends in / is a folder." value=${path} onValue=${setPath} />
      ${isActive(job) && html`<${Checkbox} checked=${stop} onValue=${setStop}>Stop the job at the savepoint<//>`}
    <//>
  `;
}
