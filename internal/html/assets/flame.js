// The flame graph's zoom. Its boxes come depth first, each before its callees.

const LABEL_PIXELS = 26;

function boxesOf(root, state) {
  if (state.read !== updates) {
    const path = [];
    state.read = updates;
    state.boxes = all(root, 'svg svg').map((element) => {
      const [start, width, y] = ['x', 'width', 'y'].map((name) => parseFloat(element.getAttribute(name)));
      while (path.length && path.at(-1).y >= y) path.pop();
      const box = { element, start, width, y, parent: path.at(-1), children: [], title: element.firstChild.textContent };
      // The stack names a box across the updates of a live page.
      box.stack = (box.parent?.stack ?? '') + '\n' + box.title.slice(0, box.title.lastIndexOf(': '));
      while (box.parent?.children.some((sibling) => sibling.stack === box.stack)) box.stack += ' ';
      box.parent?.children.push(box);
      path.push(box);
      return box;
    });
  }
  return state.boxes;
}

const boxNamed = (root, state, stack) => boxesOf(root, state).find((box) => box.stack === stack);
const boxUnder = (event, root, state) => boxesOf(root, state).find((box) => box.element.contains(event.target));
const within = (box, outer) => Boolean(box) && (box === outer || within(box.parent, outer));

widgets.flame = {
  draw(root, state) {
    const boxes = boxesOf(root, state);
    const zoomed = boxNamed(root, state, state.zoomed) ?? boxes[0];
    const chosen = boxNamed(root, state, state.chosen);
    const pixels = root.clientWidth;
    for (const box of boxes) {
      const above = within(zoomed, box);
      const width = above ? 1 : box.width / zoomed.width;
      setAttributes(box.element, { x: percent(above ? 0 : (box.start - zoomed.start) / zoomed.width), width: percent(width) });
      box.element.classList.toggle('hidden', !above && !within(box, zoomed));
      box.element.classList.toggle('chosen', box === chosen);
      box.element.lastChild.classList.toggle('narrow', width * pixels < LABEL_PIXELS);
    }
    root.querySelector('.picked').textContent = (chosen ?? zoomed).title;
  },

  pointermove(event, root, state) {
    const before = state.chosen;
    state.chosen = boxUnder(event, root, state)?.stack;
    return state.chosen !== before;
  },

  click(event, root, state) {
    state.chosen = boxUnder(event, root, state)?.stack;
    state.zoomed = state.chosen ?? state.zoomed;
  },

  keydown(event, root, state) {
    const box = boxNamed(root, state, state.chosen) ?? boxesOf(root, state)[0];
    const row = box.parent?.children ?? [box];
    const moves = { ArrowUp: box.parent, ArrowDown: box.children[0], ArrowLeft: row[row.indexOf(box) - 1], ArrowRight: row[row.indexOf(box) + 1] };
    if (event.key in moves) {
      const next = moves[event.key] ?? box;
      state.chosen = next.stack;
      if (next.element.classList.contains('hidden')) state.zoomed = next.stack;
    } else if (event.key === 'Enter' || event.key === 'Escape') {
      state.zoomed = event.key === 'Enter' ? box.stack : undefined;
    } else {
      return false;
    }
    event.preventDefault();
    return true;
  },
};

