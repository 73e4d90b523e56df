// The console's entry: sign-in, the frame around every page, and which page an address shows.
import { html, render, useErrorBoundary } from "./lib/preact.js";
import { Empty, Loading, Notice } from "./components/feedback.js";
import { Sidebar, Unreachable } from "./components/frame.js";
import { signedOut } from "./core/api.js";
import { usePoll } from "./core/poll.js";
import { route } from "./core/route.js";
import { useStore } from "./core/store.js";
import { JobPage } from "./pages/job.js";
import { JobsPage } from "./pages/jobs.js";
import { NewJobPage } from "./pages/new-job.js";
import { NodesPage } from "./pages/nodes.js";
import { SignInPage } from "./pages/sign-in.js";
import { SqlPage } from "./pages/sql.js";

function App() {
  return useStore(signedOut) ? html`<${SignInPage} />` : html`<${Console} />`;
}

function Console() {
  const [section = "jobs", ...rest] = useStore(route);
  const info = usePoll("info", 30_000);
  const nodes = usePoll("nodes", 5000);
  if (!info.data && !info.error) return html`<${Loading} />`;
  return html`
    <div class="frame">
      <${Sidebar} section=${section} info=${info.data} />
      <main>
        <${Unreachable} nodes=${nodes.data} />
        <${Page} key=${`${section}/${rest[0]}`} section=${section} rest=${rest} info=${info.data} nodes=${nodes} />
      </main>
    </div>
  `;
}

function Page({ section, rest: [name, tab], info, nodes }) {
  const [fault] = useErrorBoundary(reportError);
  if (fault) return html`<${Notice} tone="error" title="The console could not draw this page">${String(fault)}<//>`;
  switch (section) {
    case "jobs":
      return name ? html`<${JobPage} name=${name} tab=${tab} info=${info} />` : html`<${JobsPage} />`;
    case "new":
      return html`<${NewJobPage} info=${info} />`;
    case "sql":
      return html`<${SqlPage} />`;
    case "nodes":
      return html`<${NodesPage} nodes=${nodes} />`;
    default:
      return html`<${Empty} title="There is no such page"><a href="#/jobs">Go to the jobs</a><//>`;
  }
}

render(html`<${App} />`, document.body);
