// Makes elements. A string is only ever added as text, so no name can become markup.

const byId = (id) => document.getElementById(id);

/** Sets attributes, `on...` listeners and a `style` object, and replaces the children. */
function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') {
      Object.assign(node.style, value);
    } else if (name.startsWith('on')) {
      node.addEventListener(name.slice(2), value);
    } else if (value !== undefined) {
      node.setAttribute(name, value);
    }
  }
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === 'string' ? printable(child) : child);
  }
  return node;
}

const element = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const figureElement = (tag, ...rest) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), ...rest);
const button = (label, onclick, attributes = {}) =>
    element('button', {type: 'button', onclick, ...attributes}, label);
const dot = (colour) => element('i', {class: 'dot', style: {background: `var(--${colour})`}});
const emptyNote = (text) => element('p', {class: 'empty'}, text);

function meter(fraction, colour) {
  const style = {width: `${100 * fraction}%`, background: `var(--${colour})`};
  return element('span', {class: 'meter'}, element('i', {style}));
}

/** Pairs of a label and a value. Those without a value are left out. */
function definitions(pairs) {
  const entry = ([label, value]) => value && [element('dt', {}, label), element('dd', {}, value)];
  return element('dl', {}, pairs.map(entry));
}

/** A cell of class "number", "name", or "name path", which is cut at its start. */
function cell(style, content, title) {
  return element('td', {class: style, title}, element('bdi', {dir: 'ltr'}, content));
}

/** A short table. Each column is its title and its cells' class. */
function plainTable(columns, rows) {
  const titles = columns.map(([title, style]) => element('th', {class: style}, title));
  const line = (row) => element('tr', {}, row.map((value, i) => cell(columns[i][1], value)));
  const table = element('table', {}, element('tr', {}, titles), rows.map(line));
  return element('div', {class: 'list'}, table);
}

/** A value that several parts of the page follow. */
class Signal {
  #watchers = [];

  constructor(value) {
    this.value = value;
  }

  set(value) {
    this.value = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  watch(watcher) {
    this.#watchers.push(watcher);
  }
}

/** Fills `holder` with a button for each [label, value], unless there is nothing to choose. */
function chooser(holder, choices) {
  const chosen = new Signal(choices[0][1]);
  const buttons = choices.map(([label, value]) => button(label, () => chosen.set(value)));
  const mark = () =>
      buttons.forEach((node, i) => node.setAttribute('aria-pressed', choices[i][1] === chosen.value));
  chosen.watch(mark);
  mark();
  fill(holder, {}, choices.length > 1 && buttons);
  return chosen;
}

function showTooltip(pointer, title, pairs) {
  const tooltip = fill(byId('tooltip'), {}, element('b', {}, title), definitions(pairs));
  Object.assign(tooltip.style, {left: 0, top: 0});
  tooltip.hidden = false;
  const {clientX: x, clientY: y} = pointer;
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const room = document.documentElement;
  tooltip.style.left = `${Math.max(0, Math.min(x + 14, room.clientWidth - width - 6))}px`;
  tooltip.style.top = `${Math.max(0, y + 18 + height > room.clientHeight ? y - height - 10 : y + 18)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

/** Clears a canvas, and gives a context that counts in CSS pixels, and the theme's colours. */
function beginDrawing(canvas) {
  const {clientWidth: width, clientHeight: height} = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  const style = getComputedStyle(canvas);
  const known = {};
  const colour = (name) => known[name] ??= style.getPropertyValue(`--${name}`);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${style.fontFamily}`;
  context.textBaseline = 'middle';
  return {context, width, height, colour};
}

/** Calls `draw` in the next frame after `node` is resized or a signal changes, once for them all. */
function keepDrawn(node, signals, draw) {
  let pending = false;
  const request = () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      draw();
    });
  };
  new ResizeObserver(request).observe(node);
  for (const signal of signals) signal.watch(request);
  return request;
}
