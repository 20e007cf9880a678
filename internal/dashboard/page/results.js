import { Chart } from "./chart.js";
import { byId, element, none, show, table } from "./dom.js";

const maxLines = 5;
const trend = new Chart("trend", { height: 215, points: true });
const isWindow = (name) => name === "window_start" || name === "window_end";
const cellOf = (row, name) => row.find((cell) => cell.name === name);
const endOf = (row) => cellOf(row, "window_end")?.text;

let shown, chosen;
byId("measure").addEventListener("change", (event) => {
  chosen = event.target.value;
  showResults(shown);
});

export function showResults(job) {
  shown = job;
  const rows = job.rows.items;
  const windows = Map.groupBy(rows.filter((row) => !job.updates && !isNaN(Date.parse(endOf(row)))), endOf);
  const names = [...new Set(rows.flat().map((cell) => cell.name))].filter((name) => !windows.size || !isWindow(name));
  const { keys, numbers } = divide(names, [...windows.values()]);
  const measure = numbers.includes(chosen) ? chosen : (job.ranked && rankedBy(job, numbers)) || numbers[0];

  byId("trend-card").hidden = !windows.size || !measure;
  if (!rows.length) {
    show("results-title", "Latest results");
    show("results", none("No live result yet."));
  } else if (!windows.size) {
    show("results-title", job.updates ? "Latest changes " : "Latest results ", element("small", "", "newest first"));
    show("results", rowTable(names, rows.toReversed()));
  } else {
    showWindows(job, windows, names, measure);
    if (measure) showTrend(windows, job.rows.cut, keys, numbers, measure);
  }
}

// divide guesses which fields name a row within its window, and which measure it. Keys come first
// in a row, and may be numbers.
function divide(names, windows) {
  const isNumber = (name) => windows.flat().map((row) => cellOf(row, name)).every((cell) => !cell || cell.number || cell.text === "null");
  const most = windows.reduce((most, rows) => (rows.length > most.length ? rows : most), []);
  const keys = [];
  for (const name of names) {
    const distinct = new Set(most.map((row) => labelOf(row, keys))).size === most.length;
    if (isNumber(name) && (distinct || name === names.at(-1))) break;
    keys.push(name);
  }
  return { keys, numbers: names.filter((name) => !keys.includes(name) && isNumber(name)) };
}

const labelOf = (row, keys) => keys.map((name) => cellOf(row, name)?.text).join(" · ");

function rankedBy(job, numbers) {
  return job.stages.at(-2).steps?.[0].split(/[\s,{}[\]]+/).find((word) => numbers.includes(word));
}

// showWindows gives a top its last window as a leaderboard, and other jobs all their latest.
function showWindows(job, windows, names, measure) {
  const [end, last] = [...windows].at(-1);
  const cut = job.rows.cut && windows.size === 1 ? `; its last ${last.length} rows` : "";
  if (job.ranked) {
    show("results-title", "Leaderboard ", element("small", "", `the window that ended ${end}${cut}`));
    show("results", rowTable(names, last, measure));
  } else {
    show("results-title", "Latest windows ", element("small", "", `newest first${cut}`));
    show("results", rowTable(["window_end", ...names], [...windows.values()].reverse().flat()));
  }
}

function rowTable(names, rows, barred) {
  const most = Math.max(...rows.map((row) => Number(cellOf(row, barred)?.text) || 0));
  const columns = names.map((name) => [name, rows.some((row) => cellOf(row, name)?.number) ? "number" : ""]);
  return table(columns, rows.map((row) => names.map((name) => {
    const text = cellOf(row, name)?.text ?? "";
    if (name !== barred || most <= 0) return text;
    const bar = element("td", "number bar", text);
    bar.style.setProperty("--share", `${Math.max(0, (100 * Number(text)) / most || 0)}%`);
    return bar;
  })));
}

// showTrend follows the keys that lead the last window. The first window may lack rows, if the tail is cut.
function showTrend(windows, cut, keys, numbers, measure) {
  const whole = [...windows].slice(cut && windows.size > 1 ? 1 : 0).sort(([a], [b]) => Date.parse(a) - Date.parse(b));
  const value = (row) => (row && cellOf(row, measure)?.number ? Number(cellOf(row, measure).text) : null);
  const leaders = whole.at(-1)[1].toSorted((a, b) => value(b) - value(a)).map((row) => labelOf(row, keys));
  const labels = [...new Set(leaders)].slice(0, maxLines).sort();
  show("measure", ...numbers.map((name) => new Option(name, name)));
  byId("measure").value = measure;
  trend.draw(labels.map((label) => label || measure), whole.map(([end]) => Date.parse(end) / 1000),
    labels.map((label) => whole.map(([, rows]) => value(rows.find((row) => labelOf(row, keys) === label)))));
}
