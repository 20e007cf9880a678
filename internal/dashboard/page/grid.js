// A page of a job's rows.

import { element } from "./dom.js";
import { note, table } from "./parts.js";
import { plural } from "./words.js";

// bars may name a field whose numbers are drawn, each as its share of the greatest.
export function gridTable(label, { columns, rows, offset }, { numbered = false, bars } = {}) {
  const kinds = columns.map(({ role }, i) => [role, rows.some((row) => row[i]?.number) && role !== "key" && "number"].filter(Boolean).join(" "));
  const cell = (value, i) => {
    if (!value?.number || columns[i].name !== bars?.name || !(bars.greatest > 0)) {
      return element("td", `${kinds[i]}${value?.null ? " null" : ""}${value?.text.length > 60 ? " long" : ""}`, value?.text);
    }
    return element("td", { class: "number bar", style: `--share: ${Math.max((100 * Number(value.text)) / bars.greatest, 0)}%` }, value.text);
  };
  const headings = columns.map(({ name }, i) => [name, kinds[i]]);
  if (!numbered) return table(label, headings, rows.map((row) => row.map(cell)));
  return table(label, [["#", "number place"], ...headings], rows.map((row, i) => [String(offset + i + 1), ...row.map(cell)]));
}

export const lackingFields = (grid) => grid.more_columns > 0 && note(`The rows have ${plural(grid.more_columns, "more field")}. A download has them all.`);
