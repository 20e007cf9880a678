import { byId, element, show } from "./dom.js";
import { showJob } from "./job.js";

const everyMillis = 1000;
const timeoutMillis = 20000;
const wanted = () => location.hash.slice(1);

let timer;
let requests = 0;

// refresh shows only the answer to the latest request, since the job may have changed meanwhile.
async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const request = ++requests;
  const view = await load();
  if (request !== requests) return;
  timer = setTimeout(refresh, everyMillis);
  byId("outage").hidden = !view.error;
  if (view.error) show("outage", `Disconnected: ${view.error}. Trying again…`);
  else showView(view);
}

async function load() {
  try {
    const response = await fetch(`view?job=${encodeURIComponent(wanted())}`, { signal: AbortSignal.timeout(timeoutMillis) });
    return response.ok ? await response.json() : { error: `riffle serve answers with ${response.status}` };
  } catch {
    return { error: "riffle serve does not answer" };
  }
}

function showView({ at, jobs, job }) {
  show("jobs", ...jobs.map(({ name, state }) => {
    const link = element("a", state, name);
    link.href = `#${name}`;
    link.title = state;
    if (name === job?.name) link.ariaCurrent = "page";
    return link;
  }));
  document.title = job ? `${job.name} (${job.state}) · Riffle` : "Riffle";
  byId("job").hidden = !job;
  byId("empty").hidden = !!job;
  if (job) showJob(job, at / 1000);
  else show("empty", wanted() ? `No job is deployed as ${wanted()}. ` : "No job is deployed. ", element("code", "", "riffle deploy JOB.yaml"), " adds one.");
}

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
