import { ask } from "./ask.js";
import { byId, show } from "./dom.js";
import { noteCounts, noteGap } from "./history.js";
import { showJob } from "./job.js";
import { showJobList, showOverview } from "./jobs.js";
import { code } from "./parts.js";
import { linkTo, route } from "./route.js";

const everyMillis = 1000;
// The server answers within a second, whatever NATS does.
const silentMillis = 3000;

let request, timer;
// last is the last view that had no error, and outage says why there has been none since.
let last, outage;

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  if (document.hidden) return noteGap();
  request = new AbortController();
  const { signal } = request;
  const watchdog = setInterval(() => signal.aborted || showOutage("riffle serve does not answer"), silentMillis);
  const { answer, error } = await ask("view", { job: route().job }, signal);
  clearInterval(watchdog);
  if (signal.aborted) return;
  timer = setTimeout(refresh, everyMillis);
  if (error || answer.error) showOutage(error ?? answer.error);
  else if (answer.at) showAnswer(answer);
  else if (last) showOutage("NATS is slow to answer");
}

function showAnswer(view) {
  const first = !last;
  last = view;
  outage = null;
  if (first && !location.hash && view.jobs.length === 1) return location.replace(linkTo(view.jobs[0].name));
  noteCounts(view);
  draw(view);
}

// showOutage leaves the last figures, but no state or lag, since those would pass for the present ones.
function showOutage(cause) {
  outage = cause;
  noteGap();
  const away = (part) => ({ ...part, state: "away", why: "", lag_seconds: null });
  const job = last?.job?.name === route().job && last.job.state !== "unknown" ? { ...away(last.job), stages: last.job.stages.map(away) } : null;
  draw({ jobs: last?.jobs.map(away) ?? [], job });
}

function draw({ jobs, job }) {
  const wanted = route().job;
  const since = last ? ` What is shown is from ${new Date(last.at).toISOString().slice(11, 19)} UTC.` : "";
  byId("outage").hidden = !outage;
  show("outage", outage && `Disconnected: ${outage}.${since} Trying again…`);
  document.title = job ? `${job.name} (${job.state}) · Riffle` : outage ? "Disconnected · Riffle" : "Riffle";
  const hadFocus = byId("overview").contains(document.activeElement);
  byId("job").hidden = !job;
  byId("overview").hidden = !!wanted || !jobs.length;
  byId("empty").hidden = !!job || !byId("overview").hidden || !!outage;
  show("empty", wanted ? `No job is deployed as ${wanted}. ` : "No job is deployed. ", code("riffle deploy JOB.yaml"), " adds one.");
  showJobList(jobs, wanted);
  showOverview(wanted ? [] : jobs);
  if (job) showJob(job, route().batch);
  if (job && hadFocus) byId("name").focus();
}

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
