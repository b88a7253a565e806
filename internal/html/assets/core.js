// The files in this directory are joined in one scope, in order of name.
// Events are caught at the document and state is kept by element id, so that
// watch can replace the markup underneath.

const widgets = {};
const states = new Map();

const all = (root, selector) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const percent = (share) => (100 * share).toFixed(3) + '%';

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function shape(tag, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  element.textContent = text;
  return setAttributes(element, attributes);
}

// stateOf gives a widget's state, with its data read anew if that has changed.
function stateOf(root) {
  if (!states.has(root.id)) states.set(root.id, {});
  const state = states.get(root.id);
  const text = root.querySelector(':scope > script')?.textContent;
  if (text && text !== state.text) {
    state.text = text;
    state.data = JSON.parse(text);
    widgets[root.dataset.widget].load?.(state.data);
  }
  return state;
}

function draw(root) {
  widgets[root.dataset.widget].draw(root, stateOf(root));
}

function drawAll() {
  all(document, '[data-widget]').forEach(draw);
}

function dispatch(event) {
  const root = event.target.closest?.('[data-widget]');
  const handler = root && widgets[root.dataset.widget][event.type];
  if (handler && handler(event, root, stateOf(root)) !== false) draw(root);
}

async function copy(button) {
  const code = button.parentElement.querySelector('code');
  let done = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // The clipboard API is missing over plain HTTP, and in some attachment viewers.
    getSelection().selectAllChildren(code);
    done = document.execCommand('copy');
  }
  button.textContent = done ? 'Copied' : 'Press Ctrl-C';
  setTimeout(() => { button.textContent = 'Copy'; }, 1500);
}

// reveal readies a link's target, before the browser scrolls to it.
function reveal(link) {
  const target = document.getElementById(link.hash.slice(1));
  target.closest('details')?.setAttribute('open', '');
  const timeline = target.closest('.timeline');
  if (timeline) showStretch(timeline, link);
}

function start() {
  document.documentElement.classList.add('scripted');
  for (const type of ['click', 'dblclick', 'input', 'keydown', 'pointerdown', 'pointermove', 'pointerup', 'pointerout', 'pointercancel']) {
    document.addEventListener(type, dispatch);
  }
  document.addEventListener('click', (event) => {
    if (event.target.matches('[data-copy]')) copy(event.target);
    if (event.target.matches('a[href^="#"]')) reveal(event.target);
  });
  addEventListener('resize', drawAll);
  drawAll();
  if (document.querySelector('main[data-live]')) follow();
}

