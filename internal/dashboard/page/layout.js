// Lays out the plan's graph in columns.

// vertices splits the lanes' stage by input, so that each has a box. A vertex has the keys of those that it sends to.
function vertices(stages) {
  const targets = (branch) => (branch.to ? [branch.to] : (branch.branches ?? []).flatMap(targets));
  const readers = (stage) => stages.filter((other) => other.from.includes(stage.stage)).map((other) => other.stage);
  return stages.flatMap((stage) => (stage.branches.length > 1
    ? stage.branches.map((branch, i) => ({ key: `${stage.stage}.${i}`, stage, branch, to: [...new Set(targets(branch))] }))
    : [{ key: stage.stage, stage, branch: stage.branches[0], to: readers(stage) }]));
}

// layOut returns columns of vertices, each of which sends only to the next column. An edge that
// passes a column has a vertex with no stage there, so that it crosses no box.
export function layOut(stages) {
  const all = vertices(stages);
  const depths = new Map(all.map((vertex) => [vertex.key, 0]));
  for (const { key, to } of all) for (const target of to) depths.set(target, Math.max(depths.get(target), depths.get(key) + 1));

  const columns = Array.from({ length: Math.max(...depths.values()) + 1 }, () => []);
  const place = (vertex, depth) => {
    const hop = (target) => {
      if (depths.get(target) === depth + 1) return target;
      const key = `${vertex.key}>${target}`;
      place({ key, to: [target] }, depth + 1);
      return key;
    };
    columns[depth].push({ ...vertex, to: vertex.to.map(hop) });
  };
  for (const vertex of all) place(vertex, depths.get(vertex.key));

  // Each goes near those that send to it, which spares most crossings.
  columns.slice(1).forEach((column, i) => {
    const senders = (vertex) => columns[i].flatMap((sender, row) => (sender.to.includes(vertex.key) ? [row] : []));
    const middle = (rows) => rows.reduce((sum, row) => sum + row, 0) / rows.length;
    column.sort((a, b) => middle(senders(a)) - middle(senders(b)));
  });
  return columns;
}
