// The list of a job's batches, and the rows of one.

import { counterTable } from "./counters.js";
import { byId, element, show } from "./dom.js";
import { gridTable, lackingFields } from "./grid.js";
import { Panel } from "./panel.js";
import { code, downloads, footer, keyed, note, pager, sentence, small, table } from "./parts.js";
import { linkTo } from "./route.js";
import { count, moment, plural } from "./words.js";

// newest has the job whose list was last read, and its last batch that has not failed. It stays while a later page of that is read.
let newest = {};
let asked = "";

const list = new Panel("batches", (ended) => {
  if (!ended) return;
  const isRead = newest.id === list.job.id && rows.parameters?.batch === newest.batch && rows.chosen.offset;
  if (!isRead) newest = { id: list.job.id, batch: ended.newest };
  showList(list.job, ended);
  showBatch(list.job, asked);
});
const rows = new Panel("batch", showRows, { once: true });

export const showBatches = (job) => list.refresh(job);

// showBatch takes the batch that the address names. With none, a job that has had only batches shows its newest.
export function showBatch(job, batch) {
  const onlyBatches = !job.live.read && !job.live.results && newest.id === job.id && newest.batch;
  const shown = batch || onlyBatches;
  const opened = batch && batch !== asked;
  asked = batch;
  byId("batch-card").hidden = !shown;
  byId("live-card").hidden = !!onlyBatches;
  if (shown) rows.refresh(job, { batch: shown });
  if (opened) byId("batch-title").focus();
}

function showList(job, ended) {
  const outcome = (batch) => (batch.error ? element("td", "long failed toned", "failed: ", batch.error) : "done");
  const lines = [
    ...job.open_batches.map((batch, i) => [batch.batch, count(batch.read), "", "", "", job.waits[i]]),
    ...ended.items.map((batch) => keyed(`${batch.batch} ${batch.ended}`, [element("a", { href: linkTo(job.name, batch.batch) }, batch.batch),
      count(batch.read), count(batch.rejected), count(batch.results), moment(batch.ended), outcome(batch)])),
  ];
  if (!lines.length) return show("batches", note("None. ", code(`producer ${job.name} FILE`), " sends one."));
  show("batches", table("Batches", [["Batch"], ["Read", "number"], ["Rejected", "number"], ["Results", "number"], ["Ended"], ["State", "long"]], lines),
    ended.total > 0 && footer(pager("Ended batches", ended, (offset) => list.turn(offset))),
    ended.earlier && note("An earlier one is at this page's address with ", code(linkTo(job.name, "ID")), "."));
}

function showRows(batch) {
  const { job, batch: id } = rows.parameters;
  show("batch-title", `Batch ${id} `, batch && small(`${plural(batch.read, "record")} read, ${count(batch.rejected)} rejected`));
  show("batch-controls", asked && element("a", { href: linkTo(job), onclick: () => byId("name").focus() }, "Close"));
  if (!batch) return;
  if (batch.error) return show("batch", element("p", "failed toned", "It has failed: ", batch.error));
  show("batch",
    batch.grid.total ? gridTable("The batch's rows", batch.grid, { numbered: true }) : note("It has no rows."),
    footer(pager("Rows", batch.grid, (offset) => rows.turn(offset)), downloads("the batch", { job, batch: id })),
    lackingFields(batch.grid), ...(batch.warnings ?? []).map((warning) => element("p", "behind toned", ...sentence(warning))), counterTable(batch.counters));
}
