// The diagram of a job's stages.

import { byId, element, show } from "./dom.js";
import { historyOf } from "./history.js";
import { layOut } from "./layout.js";
import { badge, sentence, small } from "./parts.js";
import { duration, plural, rate } from "./words.js";

const columnPixels = 200;
let columns = [];
new ResizeObserver(() => requestAnimationFrame(drawEdges)).observe(byId("stages"));

export function showStages(job) {
  columns = layOut(job.stages);
  const vertex = (v) => (v.stage ? box(job, v) : element("div", { class: "passage", "data-key": v.key }));
  show("stages", ...columns.map((column) => element("div", "column", ...column.map(vertex))));
  drawEdges();
}

function box(job, { key, stage, branch }) {
  const tasks = { map: plural(stage.tasks, "lane"), reduce: plural(stage.tasks, "partition") }[stage.kind];
  const flow = { map: "records/s", reduce: "rows/s", publish: "results/s" }[stage.kind];
  const shared = stage.branches.length > 1;
  const senders = stage.from.map((number) => job.stages[number].name).join(" and ");
  const backlog = stage.backlog ? `backlog ${plural(stage.backlog, stage.backlog_unit)}, ${duration(stage.lag_seconds)}` : "no backlog";
  const away = stage.state === "away";
  return element("div", { class: `stage ${stage.state}`, "data-key": key },
    element("h3", "", element("span", "", stage.name, branch?.input && ` ${branch.input}`), " ", badge(stage.state)),
    senders !== "" && element("p", "unseen", `From ${senders}.`),
    ...(branch ? stepsOf(job, branch) : []),
    stage.kind === "publish" && element("p", "code", `riffle.${job.name}.results.>`),
    !away && element("div", "measures",
      shared && element("p", "", "All inputs together:"),
      flow && element("p", "", tasks && `${tasks} · `, `${rate(historyOf(job.name).rate(stage.stage))} ${flow}`),
      element("p", "backlog", backlog),
      stage.why !== "it keeps up" && element("p", "why", ...sentence(stage.why))));
}

function stepsOf(job, { steps, branches = [] }) {
  const fork = (branch) => element("div", "fork", ...stepsOf(job, branch), branch.to > 0 && small(`→ ${job.stages[branch.to].name}`));
  return [...(steps ?? []).map((step) => element("p", "code", step)), ...branches.map(fork)];
}

// drawEdges goes by where the boxes are: from left to right, or from top to bottom if they would not fit.
function drawEdges() {
  const [graph, edges] = [byId("stages"), byId("edges")];
  const down = graph.classList.toggle("down", columns.length * columnPixels > graph.clientWidth);
  const origin = graph.getBoundingClientRect();
  // A place is where a vertex starts and ends along the flow, and its middle across it.
  const places = new Map([...graph.querySelectorAll(".column > *")].map((node) => {
    const { left, top, width, height } = node.getBoundingClientRect();
    const [x, y] = [left - origin.left, top - origin.top];
    return [node.dataset.key, down ? { start: y, end: y + height, middle: x + width / 2 } : { start: x, end: x + width, middle: y + height / 2 }];
  }));
  const point = (along, across) => (down ? `${across},${along}` : `${along},${across}`);
  const paths = columns.flat().flatMap((vertex) => vertex.to.map((target) => {
    const [from, to] = [places.get(String(vertex.key)), places.get(String(target))];
    const [tip, half] = [to.start - 6, (from.end + to.start - 6) / 2];
    const curve = `M${point(vertex.stage ? from.end : from.start, from.middle)} L${point(from.end, from.middle)}
      C${point(half, from.middle)} ${point(half, to.middle)} ${point(tip, to.middle)} L${point(to.start, to.middle)}`;
    const arrow = `M${point(tip, to.middle - 4)} L${point(to.start - 1, to.middle)} L${point(tip, to.middle + 4)}`;
    const path = document.createElementNS(edges.namespaceURI, "path");
    path.setAttribute("d", typeof target === "number" ? `${curve} ${arrow}` : curve);
    Object.assign(path.dataset, { from: vertex.key, to: target });
    return path;
  }));
  edges.replaceChildren(...paths);
}
