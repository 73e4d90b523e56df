// A job's status in words. Warnings are always shown; what it is merely waiting for is folded away once it has output.
import { html } from "../../lib/preact.js";
import { Icon } from "../../components/controls.js";
import { Notice, toneIcons } from "../../components/feedback.js";
import { plural } from "../../core/format.js";

export function Status({ job, status }) {
  const findings = status?.findings ?? [];
  const problems = findings.filter((finding) => finding.severity !== "info"); // The gravest is first.
  const notes = findings.filter((finding) => finding.severity === "info");
  const [, headline, rest] = (status?.summary ?? "Asking for its status…").match(/^(.*?)(?:\. (.*)|\.?)$/s);
  const tone = problems[0]?.severity ?? (["running", "finished"].includes(job.state) ? "good" : "info");
  return html`
    <${Notice} tone=${tone} title=${headline}>
      ${job.state !== "running" && html`<p>${withCode(rest ?? "")}</p>`}
      <${Findings} findings=${problems} />
      ${notes.length > 0 && html`
        <details open=${job.rows_written === 0}><summary>${plural(notes.length, "note")}</summary><${Findings} findings=${notes} /></details>
      `}
    <//>
  `;
}

function Findings({ findings }) {
  return html`
    <ul class="findings">
      ${findings.map(({ severity, text }) => html`<li class=${severity}><${Icon} of=${toneIcons[severity]} /><span class="verbatim">${withCode(text)}</span></li>`)}
    </ul>
  `;
}

const withCode = (text) => text.split(/`(millrace [^`]*)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));
