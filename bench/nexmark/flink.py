"""Runs one Nexmark query in a local Flink: FOLDER QUERY_FILE [OUTPUT_FOLDER].

The folder has the folders person, auction and bid. The changes are written as JSON, or with no output thrown away.
It prints how long the job ran once the JVM was up.
"""
import os
import sys

os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]

from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableDescriptor, TableEnvironment

folder, query, *output = sys.argv[1:]

# These are the suite's own settings. With state on the heap and no checkpoints, Flink is at its fastest.
tuning = Configuration()
for role in ("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address"):
    tuning.set_string(role, "127.0.0.1")
tuning.set_string("parallelism.default", str(min(os.cpu_count(), 2)))
tuning.set_string("pipeline.object-reuse", "true")
tuning.set_string("taskmanager.memory.managed.size", "1g")
tuning.set_string("table.local-time-zone", "UTC")
tuning.set_string("table.optimizer.distinct-agg.split.enabled", "true")
for key, value in (("enabled", "true"), ("allow-latency", "2 s"), ("size", "50000")):
    tuning.set_string("table.exec.mini-batch." + key, value)
tables = TableEnvironment.create(EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(tuning).build())

for name, columns in {
    "person": "id bigint, name string, email_address string, credit_card string, city string, state string",
    "auction": "id bigint, item_name string, description string, initial_bid bigint, reserve bigint, expires timestamp_ltz(3), seller bigint, category bigint",
    "bid": "auction bigint, bidder bigint, price bigint, channel string, url string",
}.items():
    tables.execute_sql(f"""
        create table {name} ({columns}, date_time timestamp_ltz(3), extra string, watermark for date_time as date_time - interval '4' second)
        with ('connector' = 'filesystem', 'path' = '{folder}/{name}', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601')""")
sink = TableDescriptor.for_connector("blackhole")
if output:
    sink = TableDescriptor.for_connector("filesystem").option("path", output[0]).format("debezium-json")
with open(query) as file:
    result = tables.sql_query(file.read()).execute_insert(sink.build())
print(f"took {result.get_job_client().get_job_execution_result().result().get_net_runtime()}ms")
