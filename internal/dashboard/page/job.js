import { Chart } from "./chart.js";
import { brief, byId, bytes, count, duration, element, none, plural, show, table } from "./dom.js";
import { History } from "./history.js";
import { showResults } from "./results.js";

const throughput = new Chart("throughput");
// A lag of up to two seconds is normal, and should look it.
const lag = new Chart("lag", { leastTop: 2 });
let history;

export function showJob(job, at) {
  byId("job").className = job.state;
  show("name", job.name);
  show("state", job.state);
  show("why", job.why);
  show("warnings", ...(job.live.warnings ?? []).map((warning) => element("li", "", warning)));
  if (job.state === "unknown") return;
  if (history?.id !== job.id) history = new History(job.id);
  history.add(at, job);
  for (const part of [showTotals, showStages, showResults, showCharts, showBatches, showCounters, showRejects, showTasks]) part(job);
}

function showTotals(job) {
  const totals = {
    Read: count(job.totals.read), Results: count(job.totals.results), Rejected: count(job.totals.rejected), Late: count(job.totals.late),
    Lag: duration(history.samples.at(-1).lag), Nodes: count(job.nodes.length), "Saved state": bytes(job.state_bytes), Storage: bytes(job.working_bytes),
  };
  show("totals", ...Object.entries(totals).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))));
}

function showStages(job) {
  const last = job.stages.length - 1;
  const flow = (rate, what) => element("li", "flow", rate === null ? "…" : brief(rate), element("small", "", `${what}/s`));
  const box = (stage, i) => {
    const [name, tasks] = i === 0 ? ["Map", plural(stage.tasks, "lane")] : i < last ? [`Reduce ${i}`, plural(stage.tasks, "partition")] : ["Publish", ""];
    return element("li", stage.unowned ? "stage stuck" : "stage",
      element("h3", "", `${name} `, element("small", "", tasks)),
      ...(stage.steps ?? []).map((step) => element("p", "code", step)),
      i === last ? element("p", "code", `riffle.${job.name}.results.>`) : "",
      stage.unowned ? element("p", "toned", `${count(stage.unowned)} with no node`) : "");
  };
  // A lane counts what it reads, and a partition what it emits, so a combiner's partials have no rate.
  const before = (i) => {
    if (i === 0) return flow(history.rate("read"), "records");
    if (i === last) return flow(history.rate("results"), "results");
    return i === 1 ? element("li", "flow", element("small", "", "shuffle")) : flow(history.rate(i - 1), "rows");
  };
  show("stages", ...job.stages.flatMap((stage, i) => [before(i), box(stage, i)]));
}

function showCharts() {
  const times = history.line((sample) => sample.at);
  throughput.draw(["read", "rejected or late", "results"], times,
    ["read", "rejected", "results"].map((name) => history.line((sample) => sample.rates[name])));
  lag.draw(["slowest lane"], times, [history.line((sample) => sample.lag)]);
}

function showBatches(job) {
  const ended = (batch) => (batch.error ? element("td", "long failed toned", `failed: ${batch.error}`) : "done");
  const rows = [
    ...job.open_batches.map((batch, i) => [batch.batch, count(batch.read), "", "", job.waits[i]]),
    ...job.batches.items.toReversed().map((batch) => [batch.batch, count(batch.read), count(batch.rejected), count(batch.results), ended(batch)]),
  ];
  const columns = [["Batch"], ["Read", "number"], ["Rejected", "number"], ["Results", "number"], ["State", "long"]];
  show("batches", rows.length ? table(columns, rows) : none("None. ", element("code", "", `producer ${job.name} FILE`), " sends one."));
}

function showCounters(job) {
  const rows = Object.entries(job.live.counters).flatMap(([name, counts]) => (typeof counts === "number"
    ? [[name, "", count(counts)]]
    : Object.entries(counts).sort(([, a], [, b]) => b - a).map(([value, n]) => [name, value, count(n)])));
  show("counters", rows.length ? table([["Counter"], ["Value"], ["Count", "number"]], rows) : none("None."));
}

function showRejects(job) {
  const rows = job.rejects.items.toReversed().map((reject) => [reject.kind, reject.cause, reject.record]);
  show("rejects", rows.length ? table([["Kind"], ["Place and cause", "long"], ["Record", "long code"]], rows) : none("None."),
    job.rejects.cut ? none(element("code", "", `riffle rejects ${job.name}`), " prints them all.") : "");
}

function showTasks(job) {
  const columns = [["Task"], ["Records", "number"], ["Backlog", "number"], ["Lag", "number"], ["Saved state", "number"], ["Watermark"], ["Node"]];
  show("tasks", table(columns, job.tasks.map((task, i) => [
    task.task, i < job.tasks.length - 1 ? count(task.records) : "",
    ...(i < job.stages[0].tasks ? [count(task.backlog), duration(task.lag_seconds)] : ["", ""]),
    bytes(task.state_bytes), `${task.watermark?.replace(/\.\d+/, "") ?? ""}${task.idle ? " (idle)" : ""}`,
    task.node || element("td", "stuck toned", "none"),
  ])));
}
