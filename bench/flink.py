"""Runs one streaming query in a local Flink: FOLDER QUERY OUTPUT.

It writes the rows as CSV, and prints how long the job ran once the JVM was up.
"""
import csv
import os
import sys

os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment

folder, query, output = sys.argv[1:]

# With no checkpoints Flink promises less than Riffle does, and is at its fastest.
tuning = Configuration()
for role in ("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"):
    tuning.set_string(role, "127.0.0.1")
tuning.set_string("parallelism.default", str(min(os.cpu_count(), 2)))
tuning.set_string("pipeline.object-reuse", "true")
tuning.set_string("taskmanager.memory.managed.size", "1g")
tuning.set_string("table.local-time-zone", "UTC")
tuning.set_string("table.optimizer.agg-phase-strategy", "TWO_PHASE")
for key, value in (("enabled", "true"), ("allow-latency", "1 s"), ("size", "50000")):
    tuning.set_string("table.exec.mini-batch." + key, value)
tables = TableEnvironment.create(EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(tuning).build())

tables.execute_sql(f"""
    create table events (
        ts timestamp_ltz(3), `user` string, url string, country string, status int, `bytes` bigint, latency double,
        watermark for ts as ts - interval '5' second)
    with ('connector' = 'filesystem', 'path' = '{folder}', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601')""")
result = tables.execute_sql(query)
names = result.get_resolved_schema().get_column_names()
job = result.get_job_client().get_job_execution_result()
rows = [dict(zip(names, row)) for row in result.collect()]
print(f"took {job.result().get_net_runtime()}ms")

# A streaming query has no order. A column named place gives it within a window.
rows.sort(key=lambda row: (row["window_start"], row.get("place", 0), row[names[1]]))
with open(output, "w", newline="") as file:
    writer = csv.DictWriter(file, [name for name in names if name != "place"], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
