import { brief, byId } from "./dom.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const color = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

// Chart is lines over time, which follow their box's width and the color scheme. Times are in UTC.
export class Chart {
  constructor(id, { height = 165, points = false, leastTop = 0 } = {}) {
    Object.assign(this, { box: byId(id), height, points, leastTop });
    // Resizing may wrap the legend, and an observer must not change the size of what it observes.
    const resize = () => this.plot?.setSize({ width: this.box.clientWidth, height });
    new ResizeObserver(() => requestAnimationFrame(resize)).observe(this.box);
    dark.addEventListener("change", () => this.plot && this.create(this.labels, this.plot.data));
  }

  // draw takes times in Unix seconds, and a list of values for each label.
  draw(labels, times, lines) {
    if (JSON.stringify(labels) === JSON.stringify(this.labels)) this.plot.setData([times, ...lines]);
    else this.create(labels, [times, ...lines]);
  }

  create(labels, data) {
    const rule = { stroke: color("--line"), width: 1 };
    const axis = { stroke: color("--faint"), grid: rule, ticks: { show: false }, font: "11px system-ui, sans-serif" };
    const stamp = (seconds) => new Date(seconds * 1000).toISOString();
    const tick = (seconds, step) => (step >= 86400 ? stamp(seconds).slice(0, 10) : stamp(seconds).slice(11, step >= 60 ? 16 : 19));
    this.plot?.destroy();
    this.labels = labels;
    this.plot = new uPlot({
      width: this.box.clientWidth, height: this.height, padding: [8, 28, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { range: (_, first, last) => (first === null ? [0, 1] : [Math.min(first, last - 10), last]) },
        y: { range: (_, low, high) => [Math.min(0, low * 1.1), Math.max(this.leastTop, high * 1.1) || 1] },
      },
      axes: [
        { ...axis, size: 24, space: 80, values: (_, times, _axis, _space, step) => times.map((t) => tick(t, step)) },
        { ...axis, size: 44, values: (_, values) => values.map(brief) },
      ],
      series: [
        { label: "UTC", value: (_, seconds) => (seconds === null ? "" : stamp(seconds).slice(0, 19).replace("T", " ")) },
        ...labels.map((label, i) => ({ label, stroke: color(`--series-${i % 5}`), width: 2, points: { show: this.points, size: 4 } })),
      ],
    }, data, this.box);
  }
}
