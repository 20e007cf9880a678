// All jobs: the list beside the page, and the overview.

import { element, show } from "./dom.js";
import { historyOf } from "./history.js";
import { badge, keyed, sentence, small, table } from "./parts.js";
import { linkTo } from "./route.js";
import { count, duration, rate } from "./words.js";

const lagOf = (job) => (job.state === "unknown" ? null : job.lag_seconds);

export function showJobList(jobs, current) {
  const link = (name, href, ...content) => element("a", { href, "data-key": name, "aria-current": name === current && "page" }, ...content);
  show("jobs", link("", "#/", element("b", "", "All jobs")), ...jobs.map((job) => link(job.name, linkTo(job.name), element("b", "", job.name), " ",
    small(element("span", `dot ${job.state}`, job.state), lagOf(job) !== null && ` · lag ${duration(lagOf(job))}`))));
}

export function showOverview(jobs) {
  const numbers = ["Lag", "Records/s", "Read", "Results", "Rejected", "Late"].map((name) => [name, "number"]);
  show("all-jobs", table("All jobs", [["Job"], ["State"], ...numbers, ["Why", "long"]], jobs.map((job) => keyed(job.name, [
    element("a", { href: linkTo(job.name) }, job.name), badge(job.state), duration(lagOf(job)), rate(historyOf(job.name).rate("read")),
    ...["read", "results", "rejected", "late"].map((name) => (job.state === "unknown" ? "–" : count(job.totals[name]))),
    element("td", "long", ...sentence(job.why)),
  ]))));
}
