// One job: its heading and actions, and a tab for each way to look at it.
import { html } from "../lib/preact.js";
import { Search } from "../lib/icons.js";
import { Badge, Empty, Loaded } from "../components/feedback.js";
import { Card, PageHeader } from "../components/layout.js";
import { jobPath } from "../core/api.js";
import { compact, moment } from "../core/format.js";
import { usePoll } from "../core/poll.js";
import { link } from "../core/route.js";
import { Actions } from "./job/actions.js";
import { DeadLetters } from "./job/dead-letters.js";
import { Epochs } from "./job/epochs.js";
import { Logs, Output } from "./job/lines.js";
import { Overview } from "./job/overview.js";
import { Tables } from "./job/tables.js";
import { Tasks } from "./job/tasks.js";
import { Update } from "./job/update.js";

const tabs = [
  { id: "overview", title: "Overview", View: Overview },
  { id: "tasks", title: "Tasks", View: Tasks },
  { id: "epochs", title: "Epochs", View: Epochs },
  { id: "results", title: "Results", View: Tables },
  { id: "output", title: "Output", View: Output },
  { id: "dead-letters", title: "Dead letters", View: DeadLetters, tally: (job) => job.late_rows + job.bad_records },
  { id: "logs", title: "Logs", View: Logs },
];

const parents = [["Jobs", link("jobs")]];

export function JobPage({ name, tab, info }) {
  const poll = usePoll(jobPath(name));
  const job = poll.data;
  if (poll.error?.status === 404) {
    return html`<${PageHeader} title=${name} parents=${parents} /><${Card}><${Empty} icon=${Search} title="There is no such job">${poll.error.message}<//><//>`;
  }
  if (job && tab === "update") return html`<${Update} job=${job} info=${info} />`;
  const current = tabs.find(({ id }) => id === tab) ?? tabs[0];
  return html`
    <${PageHeader} title=${name} parents=${parents} badge=${job && html`<${Badge} state=${job.state} />`}
      about=${job && `Submitted ${moment(job.submitted_at_millis)} · revision ${job.revision} · generation ${job.generation}`}>
      ${job && html`<${Actions} job=${job} />`}
    <//>
    <nav class="tabs" aria-label="Views of the job">
      ${tabs.map(({ id, title, tally }) => html`
        <a href=${link("jobs", name, id)} aria-current=${id === current.id && "page"}>
          ${title}${job && tally?.(job) > 0 && html`<span class="tally">${compact(tally(job))}</span>`}
        </a>
      `)}
    </nav>
    <${Loaded} poll=${poll}>${() => html`<${current.View} key=${job.id} job=${job} />`}<//>
  `;
}
