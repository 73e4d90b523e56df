"""Runs one job on one engine."""
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb

from workloads import columns, scan

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))


def flink_script(job, tables, out, engine):
    lines = []
    for table in tables:
        times = "" if table.get("static") else ", proc AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND"
        lines.append(f"CREATE TABLE `{table['name']}` ({table['columns']}{times}) WITH ('connector' = 'filesystem', "
                     f"'path' = '{table['folder']}', 'format' = '{table['format']}');")
    form = "debezium-json" if job.get("updates") else "json"
    lines.append(f"CREATE TABLE answer ({job['result']}) WITH ('connector' = 'filesystem', 'path' = '{out}', 'format' = '{form}');")
    lines.append(job.get(f"{engine}_setup", job.get("setup", "")))
    lines.append(f"INSERT INTO answer {job['query']};\n")
    return "\n".join(lines)


def run_process(command, env=None):
    """Returns a command's wall seconds and standard error."""
    start = time.perf_counter()
    child = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=env)
    if child.returncode:
        raise RuntimeError(child.stderr[-1500:])
    return time.perf_counter() - start, child.stderr


class Engines:
    """Each engine's method runs a job into scratch/out and returns its seconds, with whatever else it measured."""

    def __init__(self, binary, epoch):
        self.binary, self.session = binary, None
        self.settings = f"SET 'execution.checkpointing.interval' = '{epoch}';\n" if epoch else ""

    def millrace(self, job, tables, warmup, scratch):
        (scratch / "job.sql").write_text(self.settings + flink_script(job, tables, scratch / "out", "millrace"))
        # A child of this process would start with its peak memory, so a small one does the measuring.
        seconds, _ = run_process(["time", "-f", "%M %U %S", "-o", scratch / "usage",
                                  self.binary, "run", scratch / "job.sql", "--data-dir", scratch / "state"])
        kib, user, system = map(float, (scratch / "usage").read_text().split())
        return {"seconds": seconds, "cpu_seconds": user + system, "peak_mib": kib / 1024}

    def flink(self, job, tables, warmup, scratch):
        (scratch / "warm.sql").write_text(flink_script(job, warmup, scratch / "warm", "flink"))
        (scratch / "job.sql").write_text(flink_script(job, tables, scratch / "out", "flink"))
        static = {f"TABLE_{table['name']}": f"{table['folder']}/part-0.csv" for table in tables if table.get("static")}
        _, errors = run_process([HERE / "flink-sql", f"-Dexecution.checkpointing.dir={(scratch / 'state').as_uri()}",
                                 scratch / "warm.sql", scratch / "job.sql"], {**os.environ, **static})
        return {"seconds": float(re.findall(r"^seconds (\S+)", errors, re.M)[-1])}

    def spark(self, job, tables, warmup, scratch):
        if not self.session:
            from pyspark.sql import SparkSession
            self.session = SparkSession.builder.master(f"local[{CORES}]").config(map={
                "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.driver.memory": "8g",
                "spark.driver.extraJavaOptions": "-XX:+UseParallelGC", "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF", "spark.sql.session.timeZone": "UTC",
                "spark.sql.shuffle.partitions": CORES, "spark.sql.warehouse.dir": tempfile.mkdtemp()}).getOrCreate()
        self.spark_once(job, warmup, scratch / "warm")
        return {"seconds": self.spark_once(job, tables, scratch / "out")}

    def spark_once(self, job, tables, out):
        for table in tables:
            schema = table["columns"].replace("TIMESTAMP(3)", "TIMESTAMP").replace("ROW<", "STRUCT<")
            reader = self.session.read if table.get("static") else self.session.readStream
            frame = reader.schema(schema).option("escape", '"').format(table["format"]).load(str(table["folder"]))
            frame = frame if table.get("static") else frame.withWatermark("ts", "4 seconds")
            frame.createOrReplaceTempView(table["name"])
        result = self.session.sql(job["spark"]).toDF(*(name for name, _ in columns(job["result"])))
        query = result.writeStream.format("json").option("checkpointLocation", f"{out}-state").option(
            "timestampFormat", "yyyy-MM-dd HH:mm:ss.SSS").trigger(availableNow=True).start(str(out))
        query.awaitTermination()
        return sum(batch.durationMs["triggerExecution"] for batch in query.recentProgress) / 1000

    def duckdb(self, job, tables, warmup, scratch):
        db = duckdb.connect()
        for table in tables:
            db.sql(f"CREATE VIEW {table['name']} AS FROM {scan(table['format'], table['folder'].glob('*'), table['columns'])}")
        names = ", ".join(name for name, _ in columns(job["result"]))
        (scratch / "out").mkdir()
        start, cpu = time.perf_counter(), time.process_time()
        db.sql(f"COPY (FROM ({job['duckdb']}) AS answer ({names})) TO '{scratch}/out/part.json'")
        return {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
