// Charts of a job's history.
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import uPlot from "../lib/uplot.js";
import { clock } from "../core/format.js";
import { useStore } from "../core/store.js";
import { colour, theme } from "../core/theme.js";
import { Card } from "./layout.js";

const height = 160;

function options({ series, format, steps, width, onCursor }) {
  const axis = { stroke: colour("muted"), font: "11px Inter, sans-serif", ticks: { show: false } };
  return {
    width, height, ms: 1,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, sync: { key: "history" }, points: { size: 7 } },
    hooks: { setCursor: [(plot) => onCursor(plot.cursor.idx)] },
    scales: { y: { range: (_, min, max) => [Math.min(0, min), max > 0 ? max * 1.15 : 0.5] } },
    axes: [
      { ...axis, size: 28, space: 90, grid: { show: false }, values: (_, times) => times.map(clock) },
      { ...axis, size: 66, space: 26, incrs: steps, grid: { stroke: colour("line"), width: 1 }, values: (_, values) => values.map(format) },
    ],
    series: [{}, ...series.map(({ tint }) => ({ stroke: colour(tint), fill: colour(tint).replace(")", ", 0.09)"), width: 1.75, points: { show: false } }))],
  };
}

/** Each series is {label, field, tint}. Steps are the distances that may lie between the grid's lines. */
export function Chart({ title, about, points, series, format, steps }) {
  const box = useRef();
  const plot = useRef();
  const [cursor, onCursor] = useState(null);
  const scheme = useStore(theme);
  const data = () => ["at_millis", ...series.map(({ field }) => field)].map((field) => points.map((point) => point[field] ?? null));

  useLayoutEffect(() => {
    const chart = (plot.current = new uPlot(options({ series, format, steps, onCursor, width: box.current.clientWidth }), data(), box.current));
    const observer = new ResizeObserver(([{ contentRect }]) => chart.setSize({ width: contentRect.width, height }));
    observer.observe(box.current);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [scheme]);
  useEffect(() => plot.current.setData(data()), [points]);

  const point = points[cursor] ?? points.at(-1);
  const legend = series.map(({ label, field, tint }) => html`<span class="legend ${tint}">${label} <b>${format(point?.[field])}</b></span>`);
  const isBlank = points.filter((point) => series.some(({ field }) => point[field] != null)).length < 2;
  return html`
    <${Card} title=${title} about=${points[cursor] ? clock(point.at_millis) : about} actions=${legend}>
      <div class="chart ${isBlank ? "blank" : ""}">
        <div ref=${box} role="img" aria-label="${title} over time" />
        ${isBlank && html`<p class="muted">Nothing has been measured</p>`}
      </div>
    <//>
  `;
}

export function Sparkline({ values }) {
  const top = Math.max(...values, 1);
  const line = values.map((value, i) => `${(100 * i) / (values.length - 1)},${23 - (20 * value) / top}`).join(" ");
  return html`
    <svg class="sparkline" viewBox="0 0 100 24" aria-hidden="true">
      ${values.length > 1 && html`<polygon points="0,24 ${line} 100,24" /><polyline points=${line} />`}
    </svg>
  `;
}
