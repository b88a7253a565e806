// The what-if explorer. It only looks up cells that the Go model has filled.

// cellOf is the chosen [limit, GOGC]. Choices are kept by name, because the
// grid of a live page changes.
function cellOf({ data, chosen }) {
  const fallback = data.named.best ?? data.named.now;
  if (!Array.isArray(chosen)) return data.named[chosen] ?? fallback;
  return [data.limits, data.gogcs].map((names, i) => {
    const [name, position] = chosen[i];
    return names.includes(name) ? names.indexOf(name) : Math.min(position, names.length - 1);
  });
}

const slidersOf = (root) => ['limit', 'gogc'].map((name) => root.querySelector(`[name="${name}"]`));

widgets.explorer = {
  draw(root, state) {
    const { data } = state;
    const position = cellOf(state);
    const cell = data.cells[position[0]][position[1]];
    slidersOf(root).forEach((slider, i) => {
      const name = [data.limits, data.gogcs][i][position[i]];
      slider.value = position[i];
      slider.setAttribute('aria-valuetext', name);
      slider.previousElementSibling.textContent = name;
    });
    const [x, y, width, height] = cell.box;
    setAttributes(root.querySelector('.plot .range'), { x, y, width, height });
    setAttributes(root.querySelector('.chosen'), { x: cell.at[0], y: cell.at[1] });
    root.querySelector('.plot .curve').setAttribute('d', data.curves[position[0]]);
    all(root, '.figure').forEach((figure, i) => { figure.textContent = cell.figures.flat()[i]; });
    root.querySelector('.code code').textContent = cell.setting;
    root.querySelector('.warnings').replaceChildren(...(cell.warnings ?? []).map((i) => {
      return Object.assign(document.createElement('li'), { textContent: data.warnings[i] });
    }));
  },

  input(event, root, state) {
    state.chosen = slidersOf(root).map((slider, i) => [[state.data.limits, state.data.gogcs][i][slider.value], Number(slider.value)]);
  },

  click(event, root, state) {
    if (!event.target.dataset.cell) return false;
    state.chosen = event.target.dataset.cell;
    return true;
  },
};

