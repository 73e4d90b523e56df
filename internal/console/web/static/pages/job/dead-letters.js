import { html } from "../../lib/preact.js";
import { CircleCheck } from "../../lib/icons.js";
import { Empty, Loaded } from "../../components/feedback.js";
import { Card, Table } from "../../components/layout.js";
import { jobPath } from "../../core/api.js";
import { moment, sentence } from "../../core/format.js";
import { usePoll } from "../../core/poll.js";
import { link } from "../../core/route.js";

const limit = 100;

const columns = [
  { title: "Seen", look: "muted", cell: (letter) => moment(new Date(letter.seen_at)) },
  { title: "Reason", cell: (letter) => html`<span class="badge ${letter.reason === "late" ? "warning" : "error"}">${sentence(letter.reason)}</span>` },
  {
    title: "Record", look: "wide",
    cell: (letter) => html`
      <p class="mono verbatim record">${letter.record}</p>
      <p class="hint verbatim">${[[letter.source, letter.line].filter((part) => part !== null).join(":"), letter.cause].filter(Boolean).join(" · ")}</p>
    `,
  },
];

export function DeadLetters({ job }) {
  const letters = usePoll(`${jobPath(job.name, "dead-letters")}?limit=${limit}`, 10_000);
  const about = html`The latest ${limit} at most. <a href=${link("jobs", job.name, "results")}>Query</a> <code>dead_letters</code> for the rest`;
  return html`
    <${Card} title="Dead letters" about=${about}>
      <${Loaded} poll=${letters}>
        ${(list) => list.length
          ? html`<${Table} label="Dead letters" columns=${columns} rows=${list} />`
          : html`<${Empty} icon=${CircleCheck} title="No dead letters">Rows that come too late, and records that cannot be read, are kept here.<//>`}
      <//>
    <//>
  `;
}
