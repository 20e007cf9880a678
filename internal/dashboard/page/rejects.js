// A job's rejects, and what would have caught its late records.

import { byId, element, show } from "./dom.js";
import { Panel } from "./panel.js";
import { button, code, footer, note, pager, sentence, table } from "./parts.js";
import { count, moment, plural } from "./words.js";

const kinds = [["", "All", "Of any kind"], ["invalid", "Invalid", "Records that the job could not read or use"],
  ["late", "Late", "Records that came after their window had closed"], ["row", "Row", "Rows that a reduce step made, and that could not go on"]];

const panel = new Panel("rejects", (rejects) => {
  const chosen = panel.chosen.kind ?? "";
  show("rejects-controls", ...kinds.map(([kind, text, title]) => button(text, () => panel.choose({ kind }), { title, "aria-pressed": String(kind === chosen) })));
  if (!rejects) return;
  if (!rejects.total) return show("rejects", note(chosen ? "None of this kind." : "None."));
  const rows = rejects.items.map((reject) => [reject.kind, moment(reject.stored), reject.batch ? `In the batch ${reject.batch}, ${reject.cause}` : reject.cause, reject.record]);
  show("rejects", table("Rejects", [["Kind"], ["Stored"], ["Place and cause", "long"], ["Record", "long code"]], rows),
    footer(pager("Rejects", rejects, (offset) => panel.turn(offset))),
    rejects.earlier && note(!chosen && "A kind's button searches all that are kept. ", code(`riffle rejects ${panel.job.name}`), " prints them all."));
});

export const showRejects = (job) => panel.refresh(job);

export function showLate({ late }) {
  byId("late-card").hidden = !late;
  if (!late) return;
  const rows = late.sources.map((source) => [source.source, count(source.records), source.delay ?? "none known"]);
  if (late.elsewhere) rows.push(["(elsewhere)", count(late.elsewhere), ""]);
  show("late", element("p", "", ...sentence(`${plural(late.records, "live record")} came late, the last at ${moment(late.last)}; ${late.advice}.`)),
    rows.length > 0 && table("Where late records came from", [["From", "long"], ["Late", "number"], ["Caught by a delay of", "number"]], rows));
}
