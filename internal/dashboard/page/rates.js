import { Chart, clockAxis } from "./chart.js";
import { historyOf } from "./history.js";

const throughput = new Chart("throughput");
// A lag of up to two seconds is normal, and should look it.
const lag = new Chart("lag", { leastTop: 2 });

export function showRates(job) {
  const history = historyOf(job.name);
  const axis = clockAxis(history.line((sample) => sample.at));
  const line = (label, name) => ({ label, values: history.line((sample) => sample.rates[name]) });
  throughput.draw(axis, [line("read", "read"), line("rejected or late", "rejected"), line("results", "results")]);
  lag.draw(axis, [{ label: "slowest stage", values: history.line((sample) => sample.lag) }]);
}
