// One job's page.

import { showBatch, showBatches } from "./batches.js";
import { showCounters } from "./counters.js";
import { byId, element, show } from "./dom.js";
import { showLive } from "./live.js";
import { lostNodes, showNodes, showTasks } from "./nodes.js";
import { badge, figures, sentence } from "./parts.js";
import { showRates } from "./rates.js";
import { showLate, showRejects } from "./rejects.js";
import { showStages } from "./stages.js";
import { bytes, count, duration } from "./words.js";

export function showJob(job, batch) {
  byId("job").dataset.state = job.state;
  byId("head").className = `wide ${job.state}`;
  show("name", job.name, " ", badge(job.state));
  show("why", ...sentence(job.why));
  show("warnings", ...(job.live.warnings ?? []).map((warning) => element("li", "", ...sentence(warning))), ...lostNodes(job));
  if (job.state === "unknown") return;
  for (const part of [showTotals, showStages, showRates, showLate, showNodes, showTasks]) part(job);
  showCounters(job.live.counters);
  if (job.state === "away") return;
  for (const part of [showLive, showBatches, showRejects]) part(job);
  showBatch(job, batch);
}

function showTotals({ totals, ...job }) {
  show("totals", ...figures({
    Read: count(totals.read), Results: count(totals.results), Rejected: count(totals.rejected), Late: count(totals.late),
    Lag: duration(job.lag_seconds), Nodes: count(job.nodes.length), "Saved state": bytes(job.state_bytes), Storage: bytes(job.working_bytes),
  }));
}
