import { byId } from "./dom.js";
import { brief, moment } from "./words.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const color = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const tickPixels = 100;

// An axis has times in Unix seconds, the range to show, the ticks within so many pixels, and how to spell a tick and a time.

// clockAxis is for samples, and in UTC.
export function clockAxis(times) {
  const last = times.at(-1) ?? 0;
  const first = Math.min(times[0] ?? 0, last - 30);
  const stamp = (seconds) => new Date(seconds * 1000).toISOString();
  const ticks = (pixels) => {
    const step = [5, 10, 15, 30, 60, 120].find((step) => (step * pixels) / (last - first) >= tickPixels) ?? 300;
    const from = Math.ceil(first / step) * step;
    return Array.from({ length: Math.floor((last - from) / step) + 1 }, (_, i) => from + i * step);
  };
  return { times, range: [first, last], ticks, tick: (seconds) => stamp(seconds).slice(11, 19), spell: (seconds) => moment(stamp(seconds)) };
}

// windowAxis has its ticks at windows, and spells those as their rows do, in the job's zone. A time that is not spelled stands for a gap.
export function windowAxis(times, spelled) {
  const [first, last] = [times[0], times.at(-1)];
  const margin = (last - first) / 20 || 1;
  const textOf = (seconds) => spelled[times.indexOf(seconds)];
  const all = (pattern) => spelled.every((text) => !text || pattern.test(text));
  const clock = (text) => text.slice(11).match(all(/T\d\d:\d\d:00(?!\.)/) ? /^\d\d:\d\d/ : /^[\d:.]+/)[0];
  const tick = (seconds) => {
    const text = textOf(seconds);
    if (times.length === 1) return moment(text);
    if (all(/T00:00:00(?!\.)/)) return text.slice(0, 10);
    return last - first >= 86400 ? `${text.slice(5, 10)} ${clock(text)}` : clock(text);
  };
  const ticks = (pixels) => times.filter(textOf).reduceRight((kept, t) => (kept[0] - t < ((last - first) * tickPixels) / pixels ? kept : [t, ...kept]), []);
  return { times, range: [first - margin, last + margin], ticks, tick, spell: (seconds) => moment(textOf(seconds)) };
}

// Chart is lines over time, which follow their box's width and the color scheme. A null is a gap.
export class Chart {
  constructor(id, { height = 150, points = false, leastTop = 0 } = {}) {
    Object.assign(this, { box: byId(id), height, points, leastTop });
    // Resizing may wrap the legend, and an observer must not change the size of what it observes.
    const resize = () => this.box.clientWidth && this.plot?.setSize({ width: this.box.clientWidth, height });
    new ResizeObserver(() => requestAnimationFrame(resize)).observe(this.box);
    dark.addEventListener("change", () => this.plot && this.#create(this.labels, this.plot.data));
  }

  // draw takes lines as {label, values}.
  draw(axis, lines) {
    const [labels, data] = [lines.map((line) => line.label), [axis.times, ...lines.map((line) => line.values)]];
    this.axis = axis;
    if (JSON.stringify(labels) === JSON.stringify(this.labels)) this.plot.setData(data);
    else this.#create(labels, data);
    const ends = lines.map(({ label, values }) => `${label}: ${values.at(-1) === null ? "none" : brief(values.at(-1))}`);
    this.box.ariaLabel = axis.times.length ? `A chart. At ${axis.spell(axis.times.at(-1))}, ${ends.join(", ")}` : "An empty chart";
  }

  #create(labels, data) {
    const style = { stroke: color("--faint"), grid: { stroke: color("--line"), width: 1 }, ticks: { show: false }, font: "11px system-ui, sans-serif" };
    this.plot?.destroy();
    this.labels = labels;
    this.plot = new uPlot({
      width: this.box.clientWidth, height: this.height, padding: [8, 28, 0, 0],
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: () => this.axis.range },
        y: { range: (_, low, high) => [Math.min(0, low * 1.1), Math.max(this.leastTop, high * 1.1) || 1] },
      },
      axes: [
        { ...style, size: 24, splits: (plot) => this.axis.ticks(Math.max(plot.width - 72, 1)), values: (_, ticks) => ticks.map(this.axis.tick) },
        { ...style, size: 48, values: (_, values) => values.map(brief) },
      ],
      series: [
        { label: "time", value: (_, seconds) => (this.axis.times.includes(seconds) ? this.axis.spell(seconds) : "") },
        ...labels.map((label, i) => ({ label, stroke: color(`--series-${i}`), width: 2, points: { show: this.points, size: 5, fill: color(`--series-${i}`) } })),
      ],
    }, data, this.box);
  }
}
