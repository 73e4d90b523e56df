import { html, useState } from "../lib/preact.js";
import { Play } from "../lib/icons.js";
import { Button, Field, Form } from "../components/controls.js";
import { Failure } from "../components/feedback.js";
import { useJobForm } from "../components/job-form.js";
import { Card, PageHeader } from "../components/layout.js";
import { post } from "../core/api.js";
import { useAction } from "../core/poll.js";
import { go, link } from "../core/route.js";
import { drafts } from "../core/store.js";

export function NewJobPage({ info }) {
  const form = useJobForm({ info, placeholder: "CREATE TABLE statements, and then one INSERT or one statement set" });
  const [name, setName] = useState("");
  const [savepoint, setSavepoint] = useState("");
  const { run, busy, error } = useAction();

  async function submit() {
    const job = await post("jobs", { ...form.submission, name, from_savepoint: savepoint || undefined });
    // The API never gives a script back, so this is the only copy that an update can start from.
    drafts.set(job.id, form.submission.script).set(`${job.id}/dir`, form.submission.dir);
    go("jobs", job.name);
  }

  return html`
    <${PageHeader} title="New job" parents=${[["Jobs", link("jobs")]]} />
    <${Failure} error=${error} />
    <${Form} class="with-settings" onSubmit=${() => run(submit)}>
      ${form.source}
      <${Card} title="Settings">
        <div class="body">
          <${Field} label="Name" required hint="Letters, digits, dots, dashes and underscores. An ended job with this name is resumed." value=${name} onValue=${setName} />
          ${form.settings}
          <${Field} label="Savepoint" placeholder="None" hint="A path or s3:// URL to start from." value=${savepoint} onValue=${setSavepoint} />
          <${Button} type="submit" look="primary" icon=${Play} busy=${busy} disabled=${form.isBlank}>Submit<//>
        </div>
      <//>
    <//>
  `;
}
