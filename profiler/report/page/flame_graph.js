// The flame graph: each bar is a line of a function, over what it called, as wide as their time.

const FLAME_ROW = 21;
const NARROWEST_BAR = 0.001;  // Of the graph's width.

/** Gives the calls, which are listed callers first, their places and all the ops beneath them. */
function layOutCalls(data, calls) {
  const root = {name: 'All ops', depth: -1, start: 0, time: data.opTime, ops: []};
  const path = [];
  const nodes = [root, ...calls].map((call) => {
    path.length = call.depth + 1;
    const caller = path.at(-1);
    const node = {...call, start: caller?.used ?? 0, beneath: []};
    node.used = node.start;
    if (caller) caller.used += node.time;
    path.push(node);
    node.path = [...path];
    for (const number of call.ops) {
      for (const outer of path) outer.beneath.push(data.ops[number]);
    }
    return node;
  });
  return nodes;
}

function showFlameGraph(data, selection) {
  const holder = byId('flame-chart');
  if (!data.opTime) {
    fill(holder, {}, emptyNote('No op ran while the profiler was on.'));
    return;
  }
  const views = [['Your code', data.ownCalls], ['With libraries', data.allCalls]];
  const offered = views.slice(0, data.allCalls.some((call) => call.isLibrary) ? 2 : 1);
  const nodes = chooser(byId('flame-tabs'), offered.map(([label, calls]) => [label, layOutCalls(data, calls)]));
  const focus = new Signal(nodes.value[0]);
  nodes.watch(([root]) => focus.set(root));
  selection.watch((chosen) => chosen || focus.set(nodes.value[0]));
  const choose = (node) => {
    hideTooltip();
    focus.set(node);
    selection.set(node.depth < 0 ? undefined : new Set(node.beneath));
  };
  keepDrawn(holder, [focus, selection], () => {
    const {start, time, path, depth} = focus.value;
    const isShown = (node) =>
        path.includes(node) || (node.path[depth + 1] === focus.value && node.time >= NARROWEST_BAR * time);
    const shown = nodes.value.filter(isShown);
    const bar = (node) => {
      const [left, width] = node.depth <= depth ? [0, 1] : [(node.start - start) / time, node.time / time];
      return flameBar(data, node, left, width, selection.value, () => choose(node));
    };
    const rows = 2 + shown.reduce((deepest, node) => Math.max(deepest, node.depth), -1);
    fill(holder, {style: {height: `${rows * FLAME_ROW}px`}}, shown.map(bar));
  });
}

function flameBar(data, node, left, width, chosen, onclick) {
  const isKind = node.ops.length > 0;
  const colour = isKind ? node.beneath[0].colour : node.isLibrary || !node.source ? 'other' : 'own';
  const label = [node.name, node.source && baseName(node.source)].filter(Boolean).join(' ');
  const facts = () => [
    ['Source', sourceWithCode(data, node.source)],
    ['Time', `${duration(node.time)}, ${percent(node.time / data.opTime)} of the ops’ time`],
    ['Ops', whole(node.beneath.length)],
  ];
  return button(label, onclick, {
    class: chosen && !node.beneath.some((op) => chosen.has(op)) ? 'faded' : undefined,
    style: {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${(node.depth + 1) * FLAME_ROW}px`,
      background: `var(--${colour})`,
    },
    onpointermove: (pointer) => showTooltip(pointer, node.name || label, facts()),
    onpointerleave: hideTooltip,
  });
}
