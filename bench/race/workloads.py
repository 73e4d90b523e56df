"""Reads workload files, writes their tables, and checks answers."""
import hashlib
import tempfile
import tomllib
from pathlib import Path

import duckdb

STANDARD = Path(__file__).resolve().parent / "workloads.toml"
ROWS_PER_SECOND = 1400
# Spark closes a window only when a later row passes it, so each file ends with one row far in
# the future. Results from this time on are not compared.
CUTOFF = "2029-01-01"
COPY_OPTIONS = {"csv": "FORMAT csv, HEADER false", "json": "FORMAT json", "parquet": "FORMAT parquet"}
VERBATIM = "FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t'"


def load(path):
    """Reads a workload file, resolving `like`. Its jobs may also use the standard file's tables."""
    spec = tomllib.loads(path.read_text())
    spec["tables"] = tomllib.loads(STANDARD.read_text())["tables"] | spec.get("tables", {})
    for section in spec.values():
        for name, entry in section.items():
            section[name] = {"name": name, **section.get(entry.get("like"), {}), **entry}
    return spec


def generate(table, rows, seed, cache):
    """Returns the table, as jobs name it, with the folder of its files, writing them on first use."""
    folder = cache / f"{table['name']}-{hashlib.md5(repr((table, rows, seed)).encode()).hexdigest()[:10]}"
    if not folder.exists():
        count = table.get("rows") or int(rows * table.get("share", 1))
        parts = 1 if table.get("static") else 2
        options = VERBATIM if table.get("verbatim") else COPY_OPTIONS[table["format"]]
        partial = Path(tempfile.mkdtemp(dir=cache))
        db = duckdb.connect()
        db.sql(f"CREATE MACRO r(i, salt) AS (hash(hash(i * 64 + salt + ({seed}::BIGINT << 44))) >> 2)::BIGINT")
        for part in range(parts):
            db.sql(f"""COPY (SELECT {table['generate']} FROM (
                SELECT i, i >= {count - parts} AS last, if(last, TIMESTAMP '2030-01-01', TIMESTAMP '2026-01-01 01:00:00' +
                    to_milliseconds((i * {rows * 1000 / ROWS_PER_SECOND / count})::BIGINT - r(i, 0) % 2000)) AS ts
                FROM range({part}, {count}, {parts}) AS numbers (i)))
                TO '{partial}/part-{part}.{table['format']}' ({options})""")
        partial.rename(folder)
    return {**table, "name": table.get("like", table["name"]), "folder": folder}


def columns(declaration):
    """Splits "a INT, b ROW<c INT, d INT>" into (name, type) pairs."""
    parts, depth = [""], 0
    for letter in declaration:
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [tuple(part.strip().split(" ", 1)) for part in parts]


def duckdb_type(kind):
    if kind.startswith("ARRAY<"):
        return duckdb_type(kind[6:-1]) + "[]"
    if kind.startswith("ROW<"):
        return "STRUCT(" + ", ".join(f"{name} {duckdb_type(field)}" for name, field in columns(kind[4:-1])) + ")"
    return kind.replace("TIMESTAMP(3)", "TIMESTAMP")


def scan(file_format, files, declaration):
    """Returns the DuckDB function that reads some files."""
    paths = [str(file) for file in files]
    if file_format == "parquet":
        return f"read_parquet({paths})"
    types = {name: duckdb_type(kind) for name, kind in columns(declaration)}
    option = "header = false" if file_format == "csv" else "format = 'newline_delimited'"
    return f"read_{file_format}({paths}, columns = {types}, {option})"


def digest(job, out, changelog):
    """Returns the row count and an order-free hash of the table that a folder's committed files hold."""
    files = [file for file in out.glob("[!._]*") if file.is_file() and file.stat().st_size]
    if not files:
        return 0, 0
    rows = f"SELECT answer, 1 AS sign FROM {scan('json', files, job['result'])} AS answer"
    if changelog:
        changes = scan("json", files, f"before ROW<{job['result']}>, after ROW<{job['result']}>")
        rows = f"SELECT unnest([before, after]) AS answer, unnest([-1, 1]) AS sign FROM {changes}"
    return duckdb.sql(f"SELECT sum(sign), sum(sign * hash(answer)::HUGEINT) FROM ({rows}) WHERE answer.t < '{CUTOFF}'").fetchone()
