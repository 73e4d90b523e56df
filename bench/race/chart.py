"""Draws what `race --save` wrote as an SVG bar chart, or with --table lists it in Markdown."""
import argparse
import json
from html import escape
from pathlib import Path

ENGINES = {"millrace": ("Millrace", "#0969da"), "duckdb": ("DuckDB", "#afb8c1"), "flink": ("Flink", "#d1477a"), "spark": ("Spark", "#e8912d")}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 120, 130, 56, 11, 12


def seconds_of(results):
    return {engine: results[engine]["seconds"] for engine in ENGINES if results.get(engine)}


def lead(seconds):
    rivals = [seconds[peer] for peer in ("flink", "spark") if peer in seconds]
    return f"{min(rivals) / seconds['millrace']:.1f}" if rivals and "millrace" in seconds else ""


def text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def chart(jobs, title):
    shapes = [text(12, 20, title, 'font-size="14" font-weight="bold"')]
    for i, (label, colour) in enumerate(ENGINES.values()):
        shapes += [f'<rect x="{LEFT + 90 * i}" y="31" width="10" height="10" fill="{colour}"/>', text(LEFT + 90 * i + 15, 40, label)]
    y = TOP
    for name, results in jobs.items():
        seconds = seconds_of(results)
        middle = y + BAR * len(seconds) // 2 + 4
        shapes.append(text(LEFT - 8, middle, name, 'text-anchor="end"'))
        if lead(seconds):
            shapes.append(text(WIDTH - 12, middle, f"lead {lead(seconds)}", 'text-anchor="end" font-weight="bold"'))
        for engine, value in seconds.items():
            length = (WIDTH - LEFT - RIGHT) * value / max(seconds.values())
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{ENGINES[engine][1]}"/>')
            shapes.append(text(LEFT + length + 4, y + BAR - 3, f"{value:.2f}", 'font-size="10"'))
            y += BAR
        y += GAP
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>"])


def table(jobs):
    lines = ["| Job | Flink | Spark | DuckDB | Millrace | Its peak memory | Lead |", "| --- |" + " ---: |" * 6]
    for name, results in jobs.items():
        seconds = seconds_of(results)
        times = [f"{seconds[engine]:.2f}" if engine in seconds else "" for engine in ("flink", "spark", "duckdb", "millrace")]
        peak = f"{results['millrace']['peak_mib']:.0f} MiB" if "millrace" in seconds else ""
        lines.append("| " + " | ".join([f"`{name}`", *times, peak, lead(seconds)]) + " |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="example: python3 chart.py standard.json varied.json > race.svg")
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--table", action="store_true")
    args = parser.parse_args()
    races = [json.loads(path.read_text()) for path in args.results]
    sizes = {(race["rows"], race["cores"]) for race in races}
    if len(sizes) > 1:
        parser.error("the races differ in rows or cores")
    jobs = {name: results for race in races for name, results in race["jobs"].items()}
    title = "Seconds for {:,} rows on {} cores; each job has its own scale".format(*sizes.pop())
    print(table(jobs) if args.table else chart(jobs, title))


if __name__ == "__main__":
    main()
