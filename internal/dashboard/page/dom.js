// Every string reaches the page through these functions, and only as a text node.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// show changes only what differs, so that scrolling, focus and selected text outlast a refresh.
export function show(id, ...children) {
  patch(byId(id), element("div", "", ...children));
}

function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, i) => {
    const there = old.childNodes[i];
    if (!there) old.append(node);
    else if (there.cloneNode().isEqualNode(node.cloneNode())) patch(there, node);
    else there.replaceWith(node);
  });
}

export const none = (...text) => element("p", "none", ...text);

// table takes columns as [heading, class], and cells as text or as a td.
export function table(columns, rows) {
  const cell = (content, i) => (content instanceof HTMLTableCellElement ? content : element("td", columns[i][1], content));
  const heading = ([text, kind]) => element("th", kind === "number" ? kind : "", text);
  const box = element("div", "scroll", element("table", "",
    element("thead", "", element("tr", "", ...columns.map(heading))),
    element("tbody", "", ...rows.map((row) => element("tr", "", ...row.map(cell))))));
  box.tabIndex = 0;
  return box;
}

export const count = (n) => n.toLocaleString("en");
export const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}
