// A job's live rows or its table, and their chart by window.

import { Chart, windowAxis } from "./chart.js";
import { byId, show } from "./dom.js";
import { gridTable, lackingFields } from "./grid.js";
import { Panel } from "./panel.js";
import { button, downloads, footer, note, pager, select, small } from "./parts.js";
import { count, moment, plural, span } from "./words.js";

const chart = new Chart("trend", { height: 250, points: true });
const panel = new Panel("live", (live) => {
  showTrend(live);
  show("live-title", ...titleOf(live));
  show("live-controls", ...(live?.grid.total ? controlsOf(live) : []));
  if (live) showRows(live);
});

export const showLive = (job) => panel.refresh(job);

function titleOf(live) {
  if (!live?.grid.total) return [live?.updates ? "Table" : "Live results"];
  const { group, grouping } = live;
  const update = live.updates && `after update ${count(live.update)}`;
  const detail = (...parts) => [" ", small(parts.filter(Boolean).join(" · "))];
  if (grouping === "table") return ["Table", ...detail(update)];
  if (!group) return [{ window: "Windows", session: "Sessions" }[grouping] ?? "Live results", ...detail("newest first", update)];
  const name = live.ranked || live.order === "measure" ? "Leaders" : "Rows";
  return [name, ...detail(grouping === "window" ? span(group.start, group.end) : `published at ${moment(group.stored)}`, update)];
}

function controlsOf(live) {
  const { group } = live;
  const noun = live.grouping === "window" ? "window" : "set of rows";
  const go = (text, label, id, possible) => button(text, possible && (() => panel.choose({ group: id })), { title: label, "data-key": text });
  const orders = [["job", "In the job's order"], ...live.measures.map((name) => [`by ${name}`, `Greatest ${name} first`])];
  const order = (value) => panel.choose(value === "job" ? { order: "job" } : { order: "measure", measure: value.slice("by ".length) });
  return [
    live.measure !== "" && (group || live.divisible) && select("Order", orders, live.order === "job" ? "job" : `by ${live.measure}`, order),
    ...(live.divisible ? [
      go("Older", `The ${noun} before`, group?.older, group?.older), go("Newer", `The ${noun} after`, group?.newer, group?.newer),
      go("Latest", `Follow the latest ${noun}`, "latest", !group || panel.chosen.group === group.id), go("All", "All rows, the newest first", "all", group),
    ] : []),
  ];
}

function showRows(live) {
  const { grid, group } = live;
  // Wide rows take room from the chart, and at last push it below them.
  byId("live-card").style.setProperty("--columns", grid.columns.reduce((sum, { role }) => sum + (role === "window" ? 2.5 : 1), 0));
  const replaced = live.replaced && note("Rows from before the job was replaced are only in the download.");
  const download = downloads(live.updates ? "the table" : "all rows", { job: panel.job.name });
  const earlier = live.earlier && note("Earlier rows are only in the download.");
  if (!grid.total) return show("live", earlier || note(live.updates ? "The table has no rows." : "No live result yet."), replaced, (earlier || replaced) && footer(download));
  // The first page of a group is its own, even if a newer group has come meanwhile.
  const turn = (offset) => (!offset && group?.newer ? panel.choose({ group: group.id }) : panel.turn(offset, group ? { group: group.id } : { until: live.until }));
  const atOldest = group ? !group.older && live.grouping !== "table" : grid.offset + grid.size >= grid.held;
  show("live",
    gridTable("Live results", grid, { numbered: !!group, bars: { name: live.measure, greatest: live.greatest } }),
    footer(pager("Rows", { ...grid, earlier: live.earlier && !group }, turn), download),
    live.gone && note("The rows that you chose are no longer held, so these are the latest."),
    grid.held < grid.total && note(`All ${count(grid.total)} rows were ranked, and the page holds the first ${count(grid.held)}. A download has them all.`),
    atOldest && earlier,
    lackingFields(grid), atOldest && replaced);
}

function showTrend(live) {
  const trend = live?.trend;
  byId("trend-card").hidden = !trend;
  if (!trend) return;
  const { lines, times } = trend;
  const whose = live.group && live.grid.total > lines.length && `of the first ${plural(lines.length, "row")}`;
  show("trend-title", live.measure, " ", small(trend.shared ? "of the first row" : whose, ` at each window's ${trend.at_end ? "end" : "start"}`));
  show("trend-controls", live.measures.length > 1 &&
    select("Measure", live.measures.map((name) => [name, name]), live.measure, (measure) => panel.choose({ measure })));
  chart.draw(windowAxis(times, trend.spelled), lines.map(({ label, values }) => ({ label: label || live.measure, values })));
}
