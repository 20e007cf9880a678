// The nodes that run and that have gone, and the job's tasks.

import { element, show } from "./dom.js";
import { note, sentence, table } from "./parts.js";
import { bytes, count, duration, moment } from "./words.js";

export function showNodes({ nodes, tasks, departed = [] }) {
  const kind = ({ maps, reduces }) => (maps && reduces ? "map and reduce" : maps ? "map" : "reduce");
  const running = nodes.map((node) => [node.name, kind(node), count(tasks.filter((task) => task.node === node.name).length)]);
  const moves = (gone) => element("td", "long", ...gone.moves.map((move) => element("p", "", `${move.tasks.join(", ")} → ${move.to || "no node"}`)));
  const gone = departed.map((node) => [node.node, moment(node.at), element("td", node.clean ? "" : "stuck toned", node.clean ? "stopped" : "lost"), moves(node)]);
  show("nodes", running.length ? table("Nodes", [["Node"], ["Runs"], ["Tasks", "number"]], running) : note("None is running."),
    gone.length > 0 && table("Nodes that have gone", [["Gone"], ["Last heard"], ["How"], ["Where its tasks went"]], gone));
}

// lostNodes tells of those that went without handing their tasks over.
export const lostNodes = ({ departed = [] }) => departed.filter((node) => !node.clean).map((node) => element("li", "", "The node ", node.text));

export function showTasks({ tasks }) {
  const columns = [["Task"], ["Records", "number"], ["Backlog", "number"], ["Lag", "number"], ["Saved state", "number"], ["Watermark"], ["Node"]];
  show("tasks", table("Tasks", columns, tasks.map((task) => [
    task.task, task === tasks.at(-1) ? "" : count(task.records), count(task.backlog), duration(task.lag_seconds), bytes(task.state_bytes),
    `${moment(task.watermark ?? "")}${task.idle ? " (idle)" : ""}`, task.node || element("td", "stuck toned", "none"),
  ])));
}
