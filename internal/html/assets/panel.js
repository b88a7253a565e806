// One chart of a timeline, drawn for the stretch in view.

const CANVAS = 1000;
const PIXELS_PER_COLUMN = 3;
const HOVER_PIXELS = 5;

// after is the index of the first time that is later than x.
function after(times, x) {
  let low = 0;
  for (let high = times.length; low < high;) {
    const middle = (low + high) >> 1;
    if (times[middle] > x) high = middle; else low = middle + 1;
  }
  return low;
}

// levelFor picks the finest level that the plot has the pixels for.
function levelFor(series, view) {
  const columns = (level) => (after(level.x, view.to) - after(level.x, view.from)) * level.columns / level.x.length;
  return series.levels.findLast((level) => columns(level) <= view.width / PIXELS_PER_COLUMN) ?? series.levels[0];
}

const stepped = (series) => series.shape === 'steps' || series.shape === 'stack';

// outline gives a series' runs of known points in view, each as [x, top, bottom].
function outline(series, level, view, base) {
  const runs = [[]];
  const end = Math.min(level.x.length, after(level.x, view.to) + 1);
  for (let i = Math.max(0, after(level.x, view.from) - 2); i < end; i++) {
    if (level.y[i] === null) {
      runs.push([]);
      continue;
    }
    const stacked = series.shape === 'stack';
    const bottom = stacked ? base[i] ?? 0 : level.low?.[i];
    const top = level.y[i] + (stacked ? bottom : 0);
    if (stacked) base[i] = top;
    runs.at(-1).push([level.x[i], top, bottom]);
    if (stepped(series) && i + 1 < level.x.length) runs.at(-1).push([level.x[i + 1], top, bottom]);
  }
  return runs.filter((run) => run.length);
}

function pathOf(series, runs, view, top) {
  const at = (x, y) => (CANVAS * view.place(x)).toFixed(1) + ' ' + (CANVAS * (1 - y / top)).toFixed(1);
  return runs.map((run) => {
    if (series.shape === 'spikes') return run.map(([x, y]) => `M${at(x, 0)}L${at(x, y)}`).join('');
    const upper = run.map(([x, y]) => at(x, y));
    const lower = run[0][2] === undefined ? [] : run.map(([x, , y]) => at(x, y)).reverse();
    return `M${upper[0]}h0L${[...upper, ...lower].join('L')}${lower.length ? 'Z' : ''}`;
  }).join('');
}

// scaleOf fits the vertical axis to what is in view.
function scaleOf(panel, outlines, rules, view) {
  let peak = 0;
  outlines.forEach((runs, i) => {
    const events = panel.series[i].shape === 'spikes';
    for (const run of runs) {
      run.forEach(([x, y], j) => {
        const reaches = events ? x >= view.from && x <= view.to : (run[j + 1] ?? run[j])[0] >= view.from && (run[j - 1] ?? run[j])[0] <= view.to;
        if (reaches) peak = Math.max(peak, y);
      });
    }
  });
  if (peak === 0 || (peak <= panel.top && !(view.zoomed && !view.shared))) return { top: panel.top, ticks: panel.ticks };
  const highest = Math.max(peak, ...rules.map((rule) => Number(rule.dataset.value)).filter((value) => value <= 3 * peak));
  const round = panel.unit === 'bytes' || panel.unit === 'rate' ? roundSize : roundUp;
  return { top: 1.06 * highest, ticks: multiples(round(highest / 4), 0, 1.06 * highest) };
}

function drawPanel(figure, panel, view) {
  const levels = panel.series.map((series) => levelFor(series, view));
  const base = [];
  const outlines = panel.series.map((series, i) => outline(series, levels[i], view, base));
  const rules = all(figure, '.rule');
  const { top, ticks } = scaleOf(panel, outlines, rules, view);

  all(figure, '.series path').forEach((path, i) => {
    path.setAttribute('d', pathOf(panel.series[i], outlines[i], view, top));
    path.classList.toggle('band', Boolean(levels[i].low));
  });
  for (const rule of rules) {
    const y = percent(1 - rule.dataset.value / top);
    setAttributes(rule, { y1: y, y2: y }).classList.toggle('hidden', rule.dataset.value > top);
  }
  for (const mark of all(figure, '.mark')) {
    const [from, to] = [mark.dataset.from, mark.dataset.to].map((x) => view.place(Number(x)));
    const left = clamp(from, 0, 1);
    setAttributes(mark, { x: percent(left), width: percent(Math.max(0.001, clamp(to, 0, 1) - left)) }).classList.toggle('hidden', to < 0 || from > 1);
  }
  figure.querySelector('.yaxis').replaceChildren(...ticks.flatMap((value) => {
    const y = percent(1 - value / top);
    return [shape('line', { x2: '100%', y1: y, y2: y }), shape('text', { x: -7, y, dy: 4 }, value ? formats[panel.unit](value) : '0')];
  }));
  figure.querySelector('.xaxis').replaceChildren(...view.ticks.flatMap(([value, label]) => {
    const x = percent(view.place(value));
    return [shape('line', { x1: x, x2: x, y2: '100%' }), shape('text', { x, y: '100%', dy: 15 }, label)];
  }));
  const [{ mean, low }] = levels;
  figure.querySelector('.mean').textContent = mean ? `Averages over ${seconds(mean)}.` : low ? 'The band goes from the lowest to the highest values.' : '';
  return { levels, top };
}

// pointAt is the index of the point that the cursor reads, or -1. Of those
// within a few pixels it is the highest, so that a lone peak is easy to hit.
function pointAt(series, level, x, view) {
  const next = after(level.x, x);
  if (stepped(series)) return level.y[next - 1] == null ? -1 : next - 1;
  const reach = HOVER_PIXELS * (view.to - view.from) / view.width;
  let best = -1;
  for (let i = after(level.x, x - reach); i < level.x.length && level.x[i] <= x + reach; i++) {
    if (level.y[i] !== null && (best < 0 || level.y[i] > level.y[best])) best = i;
  }
  if (best >= 0) return best;
  if (level.y[next - 1] == null || level.y[next] == null) return -1;
  return x - level.x[next - 1] < level.x[next] - x ? next - 1 : next;
}

function drawCursor(figure, panel, drawn, view, { cursor, drag }) {
  const shapes = [];
  if (drag?.moved) {
    const [from, to] = [drag.from, cursor].map((x) => clamp(view.place(x), 0, 1));
    shapes.push(shape('rect', { x: percent(Math.min(from, to)), width: percent(Math.abs(to - from)), height: '100%' }));
  }
  const shown = cursor >= view.from && cursor <= view.to;
  if (shown) {
    const x = percent(view.place(cursor));
    shapes.push(shape('line', { x1: x, x2: x, y2: '100%' }), shape('text', { x, y: '100%', dy: 15 }, view.label(cursor)));
  }
  all(figure, '.legend .value').forEach((value, i) => {
    const [series, level] = [panel.series[i], drawn.levels[i]];
    const at = shown ? pointAt(series, level, cursor, view) : -1;
    value.textContent = at >= 0 ? formats[panel.unit](level.y[at]) : shown ? '–' : '';
    if (at >= 0 && !stepped(series) && level.x[at] >= view.from && level.x[at] <= view.to) {
      shapes.push(shape('circle', { cx: percent(view.place(level.x[at])), cy: percent(1 - level.y[at] / drawn.top), r: 3 }));
    }
  });
  figure.querySelector('.cursor').replaceChildren(...shapes);
}

