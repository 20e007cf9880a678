import { byId, show } from "./dom.js";
import { table } from "./parts.js";
import { count } from "./words.js";

// counterTable returns null for no counters.
export function counterTable(counters) {
  const rows = Object.entries(counters ?? {}).flatMap(([name, counts]) => (typeof counts === "number"
    ? [[name, "", count(counts)]]
    : Object.entries(counts).sort(([, a], [, b]) => b - a).map(([value, n]) => [name, value, count(n)])));
  return rows.length ? table("Counters", [["Counter"], ["Value"], ["Count", "number"]], rows) : null;
}

export function showCounters(counters) {
  const shown = counterTable(counters);
  byId("counters-card").hidden = !shown;
  show("counters", shown);
}
