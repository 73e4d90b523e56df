// A job's stages from left to right, with what flows between them.
import { html, useLayoutEffect, useMemo, useRef, useState } from "../lib/preact.js";
import { Graph, layout } from "../lib/dagre.js";
import { ArrowRightFromLine, ArrowRightToLine, Layers } from "../lib/icons.js";
import { bytes, compact, percent, plural, watermark } from "../core/format.js";
import { Icon } from "./controls.js";

const box = { width: 264, height: 178 };
const smallestScale = 0.7; // Below it the text is too small, so the graph scrolls instead.
const kinds = { source: ["Source", ArrowRightFromLine], sink: ["Sink", ArrowRightToLine], partition: ["Operator", Layers] };

function arrange(stages) {
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: 84, nodesep: 20, marginx: 24, marginy: 24 });
  const lastFirst = stages.toReversed(); // Dagre puts what it is given first at the bottom.
  for (const stage of lastFirst) graph.setNode(stage.id, { ...box });
  for (const stage of lastFirst) for (const input of stage.inputs ?? []) graph.setEdge(input, stage.id, {});
  layout(graph);
  return graph;
}

/** Returns a curve from one box's right to another's left, through the places that keep it clear of other boxes. */
function curve(graph, edge) {
  const [from, to] = [graph.node(edge.v), graph.node(edge.w)];
  const between = graph.edge(edge).points.slice(1, -1);
  const points = [{ x: from.x + box.width / 2, y: from.y }, ...(between.length > 1 ? between : []), { x: to.x - box.width / 2 - 7, y: to.y }];
  const bend = (a, b) => `C${(a.x + b.x) / 2},${a.y} ${(a.x + b.x) / 2},${b.y} ${b.x},${b.y}`;
  return points.map((point, i) => (i ? bend(points[i - 1], point) : `M${point.x},${point.y}`)).join(" ");
}

function useWidth(element) {
  const [width, setWidth] = useState(Infinity);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

/** FlagOf gives the severity of the gravest warning about a stage, if there is one. */
export function StageGraph({ stages, flagOf }) {
  const graph = useMemo(() => arrange(stages), [JSON.stringify(stages.map((stage) => [stage.id, stage.inputs]))]);
  const [chosen, choose] = useState(null);
  const viewport = useRef();
  const { width, height } = graph.graph();
  const zoom = Math.max(smallestScale, Math.min(1, useWidth(viewport) / width));
  const stageOf = (id) => stages.find((stage) => String(stage.id) === String(id));
  return html`
    <div class="graph" ref=${viewport}>
      <div class="canvas" style=${{ width: `${width}px`, height: `${height}px`, zoom }}>
        <svg width=${width} height=${height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse">
            <path d="M0,0 L8,4 L0,8 z" />
          </marker>
          ${graph.edges().map((edge) => html`<path class="edge ${flowOf(stageOf(edge.v))}" d=${curve(graph, edge)} marker-end="url(#arrow)" />`)}
        </svg>
        ${stages.map((stage) => html`
          <${Stage} key=${stage.id} stage=${stage} at=${graph.node(stage.id)} tone=${flagOf(stage)} isChosen=${stage.id === chosen}
            onClick=${() => choose(stage.id === chosen ? null : stage.id)} />
        `)}
      </div>
    </div>
    ${stageOf(chosen) && html`<${Steps} stage=${stageOf(chosen)} />`}
  `;
}

const flowOf = (stage) => (stage.backpressure >= 0.5 ? "held" : stage.rows_out_per_second > 0 ? "flowing" : "");

function Stage({ stage, at, tone = "", isChosen, onClick }) {
  const [kind, icon] = kinds[stage.kind] ?? kinds.partition;
  const style = { left: `${at.x - box.width / 2}px`, top: `${at.y - box.height / 2}px`, width: `${box.width}px`, height: `${box.height}px` };
  return html`
    <button type="button" class="stage ${stage.kind} ${tone}" style=${style} aria-expanded=${isChosen} onClick=${onClick}>
      <span class="kind"><${Icon} of=${icon} /><b>${stage.id} · ${kind}</b><span class="hint">${plural(stage.partitions, "partition")}</span></span>
      <span class="label" title=${stage.label}>${stage.label}</span>
      <span class="facts">
        <span>In <b>${compact(stage.rows_in_per_second)}/s</b></span>
        <span>Out <b>${compact(stage.rows_out_per_second)}/s</b></span>
        <span>State <b>${bytes(stage.state_bytes)}</b></span>
      </span>
      <span class="facts"><span>Watermark</span><b>${watermark(stage.watermark)}</b></span>
      <${Meter} label="Busy" share=${stage.busy} tone=${stage.busy >= 0.9 ? "error" : "info"} />
      <${Meter} label="Back-pressure" share=${stage.backpressure} tone="warning" />
    </button>
  `;
}

function Meter({ label, share, tone }) {
  return html`<span class="meter ${tone}">${label}<span class="track"><span style=${{ width: percent(share) }} /></span><b>${percent(share)}</b></span>`;
}

function Steps({ stage }) {
  return html`<div class="steps"><h3>The steps of stage ${stage.id}</h3><ol>${stage.steps.map((step) => html`<li>${step}</li>`)}</ol></div>`;
}
