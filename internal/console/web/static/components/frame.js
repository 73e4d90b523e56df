// What is around every page.
import { html } from "../lib/preact.js";
import { LogOut, Moon, Server, SquareTerminal, Sun, WifiOff, Workflow } from "../lib/icons.js";
import { hasToken, signOut, unreachableSince } from "../core/api.js";
import { clock } from "../core/format.js";
import { link } from "../core/route.js";
import { useStore } from "../core/store.js";
import { theme, toggleTheme } from "../core/theme.js";
import { Button, Icon } from "./controls.js";
import { Notice } from "./feedback.js";

const sections = [["jobs", "Jobs", Workflow], ["sql", "SQL", SquareTerminal], ["nodes", "Nodes", Server]];

export const Brand = () => html`<a class="brand" href="#/jobs"><img src="static/logo.svg" alt="" />Millrace</a>`;

export function Sidebar({ section, info }) {
  const isDark = useStore(theme) === "dark";
  const isLost = useStore(unreachableSince) !== null;
  const current = section === "new" ? "jobs" : section;
  return html`
    <aside class="sidebar">
      <${Brand} />
      <nav aria-label="Sections">
        ${sections.map(([id, title, icon]) => html`<a href=${link(id)} aria-current=${id === current && "page"}><${Icon} of=${icon} />${title}</a>`)}
      </nav>
      <footer>
        <${Button} look="quiet" icon=${isDark ? Sun : Moon} onClick=${toggleTheme}>${isDark ? "Light theme" : "Dark theme"}<//>
        ${hasToken() && html`<${Button} look="quiet" icon=${LogOut} onClick=${signOut}>Sign out<//>`}
        <div class="connection ${isLost ? "error" : "good"}">
          <strong>${isLost ? "Not connected" : info?.mode === "process" ? "One process" : info?.node}</strong>
          <span class="hint" title=${info?.version}>${info?.version}</span>
        </div>
      </footer>
    </aside>
  `;
}

/** A link to another node's console, which shows the same page. */
export function NodeLink({ node, children }) {
  return /^https?:\/\//.test(node.url) ? html`<a href="${node.url}/${location.hash}">${children}</a>` : children;
}

export function Unreachable({ nodes = [] }) {
  const since = useStore(unreachableSince);
  if (since === null) return null;
  const others = nodes.filter((node) => !node.self && node.state === "alive");
  return html`
    <div class="unreachable">
      <${Notice} tone="error" icon=${WifiOff} title="This node has not answered since ${clock(since)}">
        <p>
          What you see may be out of date. The console keeps trying.
          ${others.length > 0 && " Or open it on "}
          ${others.map((node, i) => html`${i > 0 && " or "}<${NodeLink} node=${node}>${node.name}<//>`)}${others.length > 0 && "."}
        </p>
      <//>
    </div>
  `;
}
