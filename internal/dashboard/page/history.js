const keptSeconds = 600;
// Counts move in steps, at commits and at windows' ends, so a shorter span would jump about.
const rateSeconds = 5;

// History is one deployment's counts since the page was opened.
export class History {
  samples = [];

  constructor(id) {
    this.id = id;
  }

  add(at, job) {
    if (at <= this.samples.at(-1)?.at) return;
    const { read, results, rejected, late } = job.totals;
    const counts = { read, results, rejected: rejected + late, ...job.stages.map((stage) => stage.records) };
    const since = this.samples.findLast((sample) => sample.at <= at - rateSeconds) ?? this.samples[0];
    const rate = (name) => (since ? Math.max(counts[name] - since.counts[name], 0) / (at - since.at) : null);
    const rates = Object.fromEntries(Object.keys(counts).map((name) => [name, rate(name)]));
    this.samples = this.samples.filter((sample) => sample.at > at - keptSeconds);
    this.samples.push({ at, counts, rates, lag: Math.max(...job.tasks.map((task) => task.lag_seconds)) });
  }

  // rate takes read, results, rejected or a stage's number. It is null until there are two samples.
  rate(name) {
    return this.samples.at(-1).rates[name];
  }

  line(value) {
    return this.samples.map(value);
  }
}
