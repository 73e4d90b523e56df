// What a new job and an update both ask for: a script, or a compiled-in job with its arguments.
import { html, useRef, useState } from "../lib/preact.js";
import { Plus, Upload, X } from "../lib/icons.js";
import { useDraft } from "../core/store.js";
import { Button, Field, Segments } from "./controls.js";
import { Editor, useCheck } from "./editor.js";
import { Card } from "./layout.js";

const kinds = ["SQL script", "Compiled-in job"];

/** Returns a submission's fields, and the two parts of a form that edit them. Job is the one to update, if any. */
export function useJobForm({ job, info, placeholder }) {
  const draft = job?.id ?? "new";
  const goJobs = info?.go_jobs ?? [];
  const [kind, setKind] = useState(kinds[job?.go_job ? 1 : 0]);
  const [script, setScript] = useDraft(draft);
  const [dir, setDir] = useDraft(`${draft}/dir`);
  const [parallelism, setParallelism] = useState("");
  const [goJob, setGoJob] = useState(job?.go_job ?? goJobs[0]);
  const [args, setArgs] = useState([["", ""]]);
  const verdict = useCheck({ script, dir });
  const isSql = kind === kinds[0];

  const what = isSql ? { script } : { go_job: goJob, args: Object.fromEntries(args.filter(([key]) => key)) };
  const actions = html`
    ${isSql && html`<${OpenFile} onText=${setScript} />`}
    ${goJobs.length > 0 && html`<${Segments} label="Kind of job" options=${kinds} value=${kind} onValue=${setKind} />`}
  `;
  return {
    submission: { ...what, dir, parallelism: Number(parallelism) },
    isBlank: isSql && !script.trim(),
    source: html`
      <${Card} title=${isSql ? "Script" : "Compiled-in job"} actions=${actions}>
        ${isSql
          ? html`<${Editor} label="Script" look="tall" value=${script} onValue=${setScript} verdict=${verdict} placeholder=${placeholder} />`
          : html`
            <div class="body">
              <${Field} label="Job" options=${goJobs} hint=${goJob === job?.go_job && "With no arguments, it keeps those that it has."} value=${goJob} onValue=${setGoJob} />
              <${Arguments} args=${args} onValue=${setArgs} />
            </div>
          `}
      <//>
    `,
    settings: html`
      <${Field} label="Parallelism" type="number" min="1" placeholder=${job ? "As it is" : "Default"} hint="Partitions of each keyed step." value=${parallelism} onValue=${setParallelism} />
      <${Field} label="Folder" placeholder=${job ? "As it is" : info?.dir} hint="Where relative paths start. It is absolute." value=${dir} onValue=${setDir} />
    `,
  };
}

export function OpenFile({ onText }) {
  const input = useRef();
  const read = async ({ target }) => {
    if (target.files.length) onText(await target.files[0].text());
    target.value = ""; // So that the same file can be opened again.
  };
  return html`
    <input type="file" accept=".sql,text/plain" hidden ref=${input} onChange=${read} />
    <${Button} look="quiet small" icon=${Upload} onClick=${() => input.current.click()}>Open a file<//>
  `;
}

function Arguments({ args, onValue }) {
  return html`
    ${args.map(([key, value], i) => html`
      <div class="field-row">
        <${Field} label="Argument ${i + 1}" value=${key} onValue=${(next) => onValue(args.with(i, [next, value]))} />
        <${Field} label="Value ${i + 1}" value=${value} onValue=${(next) => onValue(args.with(i, [key, next]))} />
        <${Button} look="quiet" icon=${X} aria-label="Remove argument ${i + 1}" onClick=${() => onValue(args.toSpliced(i, 1))} />
      </div>
    `)}
    <div><${Button} look="small" icon=${Plus} onClick=${() => onValue([...args, ["", ""]])}>Add an argument<//></div>
  `;
}
