// A table that sorts by any column. Cells of a numeric column carry their
// value, and those without one come last either way.

const collator = new Intl.Collator(undefined, { numeric: true });

widgets.table = {
  draw(table) {
    for (const heading of all(table, 'thead th:not(:has(button))')) {
      heading.replaceChildren(Object.assign(document.createElement('button'), { type: 'button', textContent: heading.textContent }));
    }
  },

  click(event, table) {
    const heading = event.target.closest('thead th');
    if (!heading) return;
    const numeric = heading.hasAttribute('data-numeric');
    const before = heading.getAttribute('aria-sort');
    const descending = before ? before === 'ascending' : numeric;
    all(table, '[aria-sort]').forEach((other) => other.removeAttribute('aria-sort'));
    heading.setAttribute('aria-sort', descending ? 'descending' : 'ascending');

    const body = table.tBodies[0];
    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: numeric ? cell.dataset.key : cell.textContent };
    });
    const compare = numeric ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => (a.key === '') - (b.key === '') || compare(a.key, b.key) * (descending ? -1 : 1));
    for (const { row } of rows) body.append(row);
  },
};

