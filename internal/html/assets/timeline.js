// The charts that share a time axis: their zoom and their cursor.

const DRAG_PIXELS = 6;
const TICK_PIXELS = 90;

function viewOf(root, { data, zoom }) {
  const [from, to] = zoom ?? [data.from, data.to];
  const box = root.querySelector('.plot').getBoundingClientRect();
  const width = Math.max(box.width, 1);
  const least = (to - from) / Math.max(4, width / TICK_PIXELS);
  const step = data.timed ? roundTime(least) : roundUp(Math.max(1, least));
  const print = (x, precision) => (data.timed ? clock(x, precision) : number(Math.round(x)));
  return {
    from, to, width, zoomed: Boolean(zoom), shared: data.shared,
    place: (x) => (x - from) / (to - from),
    timeAt: (event) => from + (to - from) * clamp((event.clientX - box.left) / width, 0, 1),
    label: (x) => print(x, (to - from) / 200),
    ticks: multiples(step, from, to).map((x) => [x, x ? print(x, step) : '0']),
  };
}

function zoomTo(state, from, to) {
  const { data } = state;
  const whole = data.to - data.from;
  const length = Math.max(to - from, 100 * data.quantum, data.timed ? 1e-4 : 2);
  const start = clamp((from + to - length) / 2, data.from, data.to - length);
  state.zoom = length >= whole * (1 - 1e-9) ? null : [start, start + length];
}

function zoomBy(state, view, factor) {
  const centre = state.cursor >= view.from && state.cursor <= view.to ? state.cursor : (view.from + view.to) / 2;
  zoomTo(state, centre - (centre - view.from) * factor, centre + (view.to - centre) * factor);
}

// showStretch zooms to a finding's stretch, with enough around it for contrast.
function showStretch(root, link) {
  const state = stateOf(root);
  state.zoom = null;
  if (link.dataset.from) {
    const [from, to] = [Number(link.dataset.from), Number(link.dataset.to)];
    const { data } = state;
    const cycles = data.panels.find((panel) => panel.id.endsWith('-pauses'))?.series[0].levels.at(-1).columns ?? 1;
    const margin = Math.max((to - from) / 4, 8 * (data.to - data.from) / cycles);
    zoomTo(state, from - margin, to + margin);
  }
  draw(root);
}

widgets.timeline = {
  load(data) {
    for (const level of data.panels.flatMap((panel) => panel.series.flatMap((series) => series.levels))) {
      let quanta = 0;
      level.x = level.dx.map((gap) => data.from + (quanta += gap) * data.quantum);
    }
  },

  draw(root, state) {
    const { data } = state;
    // watch forgets old cycles, and those in view may be among them.
    if (state.zoom && (state.zoom[1] <= data.from || state.zoom[0] >= data.to)) zoomTo(state, ...state.zoom);
    const view = viewOf(root, state);
    const figures = data.panels.map((panel) => document.getElementById(panel.id));
    const key = [view.from, view.to, view.width, updates].join();
    if (key !== state.key) state.drawn = data.panels.map((panel, i) => drawPanel(figures[i], panel, view));
    state.key = key;
    data.panels.forEach((panel, i) => drawCursor(figures[i], panel, state.drawn[i], view, state));

    const [from, to] = [view.label(view.from), view.label(view.to)];
    root.querySelector('.window').textContent = !state.zoom ? '' : data.flags ? `--since ${from} --until ${to}` : `${from} to ${to}`;
    for (const button of all(root, '[data-zoom="out"], [data-zoom="reset"]')) button.setAttribute('aria-disabled', !state.zoom);
    if (state.speak) {
      root.querySelector('.spoken').textContent = `At ${view.label(state.cursor)}. ` + all(root, 'figcaption').map((caption) => caption.innerText).join('. ');
      state.speak = false;
    }
  },

  pointerdown(event, root, state) {
    const plot = event.target.closest('.plot');
    if (!plot || event.button !== 0) return false;
    plot.setPointerCapture(event.pointerId);
    state.cursor = viewOf(root, state).timeAt(event);
    state.drag = { from: state.cursor, x: event.clientX };
    return true;
  },

  pointermove(event, root, state) {
    if (!event.target.closest('.plot')) return false;
    state.cursor = viewOf(root, state).timeAt(event);
    if (state.drag) state.drag.moved = Math.abs(event.clientX - state.drag.x) >= DRAG_PIXELS;
    return true;
  },

  pointerup(event, root, state) {
    if (state.drag?.moved) zoomTo(state, Math.min(state.drag.from, state.cursor), Math.max(state.drag.from, state.cursor));
    state.drag = null;
  },

  pointercancel(event, root, state) {
    state.drag = state.cursor = undefined;
  },

  pointerout(event, root, state) {
    // A finger lifts to read the values, so they stay.
    if (event.pointerType === 'touch' || state.drag || !event.target.closest('.plot') || event.relatedTarget?.closest?.('.plot')) return false;
    state.cursor = undefined;
    return true;
  },

  dblclick(event, root, state) {
    if (event.target.closest('.plot')) state.zoom = null;
  },

  click(event, root, state) {
    const { zoom, from, to } = event.target.closest('button')?.dataset ?? {};
    if (from) zoomTo(state, Number(from), Number(to));
    else if (zoom === 'reset') state.zoom = null;
    else if (zoom) zoomBy(state, viewOf(root, state), zoom === 'in' ? 0.5 : 2);
  },

  keydown(event, root, state) {
    if (!event.target.matches('.panels') || event.ctrlKey || event.metaKey || event.altKey) return false;
    const view = viewOf(root, state);
    const length = view.to - view.from;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction && event.shiftKey) {
      zoomTo(state, view.from + direction * length / 4, view.to + direction * length / 4);
    } else if (direction) {
      const stride = 2 * HOVER_PIXELS * length / view.width; // so that no peak is stepped over
      state.cursor = clamp(state.cursor === undefined ? view.from + length / 2 : state.cursor + direction * stride, view.from, view.to);
      state.speak = true;
    } else if (['+', '=', '-'].includes(event.key)) {
      zoomBy(state, view, event.key === '-' ? 2 : 0.5);
    } else if (event.key === '0' || event.key === 'Escape') {
      state.zoom = state.drag = null;
    } else {
      return false;
    }
    event.preventDefault();
    return true;
  },
};

