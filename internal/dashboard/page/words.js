// How numbers and times are spelled.

export const count = (n) => n.toLocaleString("en");
export const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const rate = (perSecond) => (perSecond === null ? "–" : brief(perSecond));

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${+(n / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  if (seconds === null) return "–";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}

// moment takes RFC 3339, and drops any fraction of a second.
export const moment = (text) => text.replace(/\.\d+/, "").replace("T", " ").replace("Z", " UTC");

// span takes a window's start and end as its rows spell them. Either may be empty.
export function span(start, end) {
  const parts = (text) => text.match(/^(\d{4}-\d\d-\d\d)T([\d:.]+)(Z|[+-]\d\d:\d\d)$/)?.slice(1).map((part) => (part === "Z" ? "UTC" : part));
  const [from, to] = [parts(start), parts(end)];
  const whole = (text) => parts(text)?.join(" ") ?? text;
  if (!start || !end) return start ? `from ${whole(start)}` : `until ${whole(end)}`;
  if (from && to && from[0] === to[0] && from[2] === to[2]) return `${from[0]} ${from[1]} to ${to[1]} ${to[2]}`;
  return `${whole(start)} to ${whole(end)}`;
}
