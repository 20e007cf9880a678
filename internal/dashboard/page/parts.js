// The small parts that the page's sections are made of.

import { element } from "./dom.js";
import { count } from "./words.js";

export const note = (...text) => element("p", "note", ...text);
export const code = (text) => element("code", "", text);
export const small = (...text) => element("small", "", ...text);
export const badge = (state) => element("span", `badge ${state}`, state);
export const figures = (values) => Object.entries(values).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value)));

// sentence takes one of the server's, which sets commands off with backticks.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).split(/`([^`]*)`/).map((part, i) => (i % 2 ? code(part) : part));

// table takes columns as [heading, class], and rows as lists of cells. A cell is a td, or what goes in one. A list may have a key.
export function table(label, columns, rows) {
  const cell = (content, i) => (content instanceof HTMLTableCellElement ? content : element("td", columns[i][1] ?? "", content));
  const heading = ([text, kind]) => element("th", { scope: "col", class: kind?.includes("number") && "number" }, text);
  return element("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label, "data-key": label }, element("table", "",
    element("thead", "", element("tr", "", ...columns.map(heading))),
    element("tbody", "", ...rows.map((row) => element("tr", { "data-key": row.key }, ...row.map(cell))))));
}

export const keyed = (key, cells) => Object.assign(cells, { key });

// A button that does nothing for now is not disabled, since it would then lose the focus.
export const button = (text, act, attributes) =>
  element("button", { type: "button", "aria-disabled": !act && "true", onclick: act || null, ...attributes }, text);

// select takes options as [value, text].
export function select(label, options, chosen, choose) {
  return element("select", { "aria-label": label, "data-key": label, onchange: (event) => choose(event.target.value) },
    ...options.map(([value, text]) => element("option", { value, selected: value === chosen && "" }, text)));
}

// pager takes the offset, size, held and total of a page, and whether there are earlier ones. It calls turn with another offset.
export function pager(noun, { offset, size, held, total, earlier }, turn) {
  const last = Math.floor((held - 1) / size) * size;
  const to = (text, label, target) => button(text, target !== offset && (() => turn(target)), { "aria-label": label, title: label });
  return element("div", { class: "pager", "data-key": "pager" },
    element("span", "note", total > size ? `${noun} ${count(offset + 1)}–${count(Math.min(offset + size, held))} of ${earlier ? "the latest " : ""}${count(total)}` : `${noun}: ${count(total)}`),
    ...(held > size ? [to("«", "First page", 0), to("‹", "Previous page", Math.max(offset - size, 0)), to("›", "Next page", Math.min(offset + size, last)), to("»", "Last page", last)] : []));
}

export function downloads(what, parameters) {
  const link = (format, text) => element("a", { href: `download?${new URLSearchParams({ ...parameters, format })}`, download: "" }, text);
  return element("span", { class: "note downloads", "data-key": "downloads" }, `Download ${what}: `, link("csv", "CSV"), " ", link("jsonl", "JSON Lines"));
}

export const footer = (...parts) => element("div", { class: "footer", "data-key": "footer" }, ...parts);
