// The page of watch asks for itself each second, and patches what differs, so
// that focus, selection and scroll position stay.

const UPDATE_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10000;

// updates counts the times that the markup was replaced.
let updates = 0;

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches('[data-copy]') && fresh.matches('[data-copy]')) return; // it may be saying "Copied"
  for (const name of old.getAttributeNames()) {
    if (name !== 'open' && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== 'open' && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // An element with an id is looked for further on, in case others have gone.
    let match = next;
    while (child.id && match && !alike(match, child)) match = match.nextSibling;
    if (!match || !alike(match, child)) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== match) next = removeAndAdvance(next);
    patch(match, child);
    next = match.nextSibling;
  }
  while (next) next = removeAndAdvance(next);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function update() {
  const reply = await fetch(location.pathname + location.search, { cache: 'no-store', signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  if (!reply.ok) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), 'text/html');
}

function showDisconnected(since) {
  const status = document.getElementById('status');
  status.dataset.state = 'disconnected';
  Object.assign(status.querySelector('.badge'), { className: 'badge bad', textContent: 'disconnected' });
  status.querySelector('.doing').textContent = `gctriage has not responded since ${since.toLocaleTimeString()}. This page shows what it knew then.`;
}

async function follow() {
  let answered = new Date();
  while (document.getElementById('status').dataset.state !== 'finished') {
    await new Promise((resolve) => { setTimeout(resolve, UPDATE_MILLISECONDS - (Date.now() - answered) % UPDATE_MILLISECONDS); });
    if (document.hidden) continue;
    const asked = new Date();
    const fresh = await update().catch(() => showDisconnected(answered));
    if (!fresh?.querySelector('main[data-live]')) continue;
    answered = asked;
    document.title = fresh.title;
    patch(document.querySelector('main'), fresh.querySelector('main'));
    updates++;
    drawAll();
  }
}

