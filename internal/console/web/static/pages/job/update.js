// Replaces a job's script or compiled-in code. The dry run comes first, and only what it showed can be applied.
import { html, useState } from "../../lib/preact.js";
import { Button, Checkbox, Form } from "../../components/controls.js";
import { Dialog } from "../../components/dialog.js";
import { Failure } from "../../components/feedback.js";
import { useJobForm } from "../../components/job-form.js";
import { Card, PageHeader } from "../../components/layout.js";
import { jobPath, post } from "../../core/api.js";
import { useAction } from "../../core/poll.js";
import { go, link } from "../../core/route.js";

const placeholder = "Paste or open the whole new script. Scripts can hold passwords, so the node never gives the old one back.";

export function Update({ job, info }) {
  const form = useJobForm({ job, info, placeholder });
  const [review, setReview] = useState(null);
  const { run, busy, error } = useAction();

  async function tryOut() {
    const request = { ...form.submission, name: job.name };
    setReview({ request, plan: await post(jobPath(job.name, "update"), { ...request, dry_run: true }) });
  }

  return html`
    <${PageHeader} title="Update" parents=${[["Jobs", link("jobs")], [job.name, link("jobs", job.name)]]} />
    <${Failure} error=${error} />
    <${Form} class="with-settings" onSubmit=${() => run(tryOut)}>
      ${form.source}
      <${Card} title="Settings">
        <div class="body">
          ${form.settings}
          <${Button} type="submit" look="primary" busy=${busy} disabled=${form.isBlank}>Review the update<//>
          <p class="hint">Nothing changes until you have seen what is kept, new and dropped.</p>
        </div>
      <//>
    <//>
    ${review && html`<${Review} job=${job} ...${review} onClose=${() => setReview(null)} />`}
  `;
}

function Review({ job, request, plan, onClose }) {
  const [mayDrop, setMayDrop] = useState(false);
  const act = () => post(jobPath(job.name, "update"), { ...request, drop_state: mayDrop }).then(() => go("jobs", job.name));
  const groups = [["Kept", "good", plan.kept], ["New", "info", plan.added], ["Dropped", "error", plan.dropped]];
  const drops = plan.dropped?.length > 0;
  return html`
    <${Dialog} title="Update ${job.name}?" verb=${drops ? "Drop state and update" : "Update"} look=${drops ? "primary danger" : "primary"}
      disabled=${drops && !mayDrop} act=${act} onClose=${onClose}>
      ${groups.map(([title, tone, items]) => html`
        <section class="plan">
          <h3><span class="badge ${items?.length ? tone : ""}">${title}</span></h3>
          <ul aria-label=${title}>${items?.length ? items.map((item) => html`<li class="verbatim">${item}</li>`) : html`<li class="muted">Nothing</li>`}</ul>
        </section>
      `)}
      ${drops && html`<${Checkbox} checked=${mayDrop} onValue=${setMayDrop}>Lose the dropped state. Results will leave out the rows that it stood for.<//>`}
    <//>
  `;
}
