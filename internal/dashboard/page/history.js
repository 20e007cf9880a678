// Each job's rates and lag since the page was opened, whichever job is shown.

const keptSeconds = 600;
// Counts move in steps, at commits and at windows' ends, so a shorter span would jump about.
const rateSeconds = 5;
// Samples further apart, as when the machine has slept, have a gap between them.
const gapSeconds = 15;

class History {
  samples = [];
  // run has the latest samples, with no gap among them.
  #run = [];

  add(at, job) {
    if (at <= this.#run.at(-1)?.at) return;
    // A new deployment counts from 0.
    if (job.id !== this.id || at > this.#run.at(-1)?.at + gapSeconds) this.addGap(0);
    const { read, results, rejected, late } = job.totals;
    const counts = { read, results, rejected: rejected + late, ...job.records };
    const since = this.#run.findLast((sample) => sample.at <= at - rateSeconds) ?? this.#run[0];
    const rate = (name) => (since ? Math.max(counts[name] - since.counts[name], 0) / (at - since.at) : null);
    const sample = { at, counts, lag: job.lag_seconds, rates: Object.fromEntries(Object.keys(counts).map((name) => [name, rate(name)])) };
    this.id = job.id;
    this.#run = [...this.#run.filter((kept) => kept.at >= since.at), sample];
    this.#push(sample);
  }

  // addGap notes that nothing is known of a time, or with 0 of the moment after the last sample.
  addGap(at) {
    this.#run = [];
    if (this.samples.length) this.#push({ at: Math.max(at, this.samples.at(-1).at + 0.001), lag: null, rates: {} });
  }

  #push(sample) {
    this.samples = [...this.samples.filter((kept) => kept.at > sample.at - keptSeconds && kept.at < sample.at), sample];
  }

  // rate takes read, results, rejected or a stage's number. It is null until there are two samples in a row.
  rate(name) {
    return this.samples.at(-1)?.rates[name] ?? null;
  }

  line(value) {
    return this.samples.map((sample) => value(sample) ?? null);
  }
}

let histories = new Map();
// Samples have the server's time, which is this many seconds ahead of the browser's.
let skew = 0;

export const historyOf = (name) => histories.get(name) ?? new History();

export function noteCounts({ at, jobs }) {
  skew = (at - Date.now()) / 1000;
  histories = new Map(jobs.map(({ name }) => [name, historyOf(name)]));
  for (const job of jobs) {
    if (job.state === "unknown") historyOf(job.name).addGap(at / 1000);
    else historyOf(job.name).add(at / 1000, job);
  }
}

export function noteGap() {
  for (const history of histories.values()) history.addGap(Date.now() / 1000 + skew);
}
