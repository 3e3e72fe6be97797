// The roofline: each op's speed against its arithmetic for each byte, under the device's peaks.

const MOST_POINTS = 400;
const CHART = {height: 330, left: 50, right: 12, top: 10, bottom: 38};

const intensityOf = (op) => op.flops / op.bytes;

function showRoofline(data, selection) {
  const holder = byId('roofline-chart');
  const ops = data.ops.filter((op) => op.flops >= 1 && op.bytes >= 1 && op.time);
  if (!ops.length) {
    fill(holder, {}, emptyNote('No op in this profile gives its FLOPs and bytes.'));
    return;
  }
  const devices = groupOps(ops, 'device').map((group) => [deviceName(group.name), group]);
  const device = chooser(byId('roofline-devices'), devices);
  keepDrawn(holder, [device, selection], () => {
    const peaks = data.peaks.get(device.value.name);
    const shown = device.value.ops.slice(0, MOST_POINTS);
    fill(holder, {}, rooflineChart(data, shown, peaks, holder.clientWidth, selection));
    fill(byId('roofline-note'), {}, 'A dot’s area shows its op’s time. ', peaks ?
        'Under the slope, memory limits an op; under the flat, arithmetic does. ' +
        'An op whose arrays stay in the cache can pass the slope.' :
        'No roof is drawn, since the profile doesn’t give this device’s peaks.');
  });
}

/** A logarithmic scale that holds all the values, with its powers of ten. */
function logScale(values, from, to) {
  const low = Math.log10(Math.min(...values)) - 0.25;
  const high = Math.log10(Math.max(...values)) + 0.3;
  const scale = (value) => from + (Math.log10(value) - low) / (high - low) * (to - from);
  const multiples = high - low < 2.5 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += Math.ceil((high - low) / 10)) {
    ticks.push(...multiples.map((multiple) => Number(`${multiple}e${power}`)));
  }
  const [least, most] = [10 ** low, 10 ** high];
  return Object.assign(scale, {least, most, ticks: ticks.filter((t) => t >= least && t <= most)});
}

function rooflineChart(data, ops, peaks, width, selection) {
  const [right, bottom] = [width - CHART.right, CHART.height - CHART.bottom];
  const ridge = peaks ? [peaks.flops / peaks.bytes] : [];
  const x = logScale([...ops.map(intensityOf), ...ridge.flatMap((at) => [at / 4, at * 4])], CHART.left, right);
  const speeds = ops.map((op) => rateOf(op, 'flops'));
  const y = logScale(peaks ? [...speeds, peaks.flops, peaks.flops / 10] : speeds, bottom, CHART.top);
  const line = (x1, y1, x2, y2) => figureElement('line', {class: 'grid', x1, y1, x2, y2});
  const middle = (CHART.top + bottom) / 2;
  return figureElement('svg', {width, height: CHART.height, role: 'img', 'aria-label': 'Roofline'},
      x.ticks.map((tick) => [line(x(tick), CHART.top, x(tick), bottom),
                             chartText(String(tick), x(tick), bottom + 15, 'middle')]),
      y.ticks.map((tick) => [line(CHART.left, y(tick), right, y(tick)),
                             chartText(String(tick), CHART.left - 6, y(tick) + 4, 'end')]),
      chartText('FLOPs for each byte', (CHART.left + right) / 2, bottom + 33, 'middle'),
      chartText('GFLOP/s', 11, middle, 'middle', {transform: `rotate(-90 11 ${middle})`}),
      peaks && roof(peaks, x, y),
      points(data, ops, x, y, selection));
}

function chartText(text, x, y, anchor, attributes = {}) {
  return figureElement('text', {x, y, 'text-anchor': anchor, ...attributes}, text);
}

function roof({flops, bytes}, x, y) {
  const foot = Math.max(x.least, y.least / bytes);
  const [x0, y0, x1, y1] = [x(foot), y(foot * bytes), x(flops / bytes), y(flops)];
  const [xText, yText] = [(x0 + x1) / 2, (y0 + y1) / 2 - 7];
  const transform = `rotate(${Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI} ${xText} ${yText})`;
  return [
    figureElement('path', {class: 'roof', d: `M${x0} ${y0}L${x1} ${y1}H${x(x.most)}`}),
    chartText(`${figure(bytes)} GB/s`, xText, yText, 'middle', {class: 'label', transform}),
    chartText(`${figure(flops)} GFLOP/s`, x(x.most), y1 - 6, 'end', {class: 'label'}),
  ];
}

function points(data, ops, x, y, selection) {
  const chosen = selection.value;
  const placed = ops.map((op) => ({
    op,
    cx: x(intensityOf(op)),
    cy: y(rateOf(op, 'flops')),
    r: Math.max(3, 14 * Math.sqrt(op.time / ops[0].time)),
  }));
  const circles = placed.map(({op, ...place}) => figureElement('circle', {
    ...place,
    class: chosen && !chosen.has(op) ? 'faded' : undefined,
    style: {fill: `var(--${op.colour})`},
    onpointermove: (pointer) => showTooltip(pointer, op.name, briefFacts(data, op)),
    onpointerleave: hideTooltip,
    onclick: () => selection.set(chosen?.size === 1 && chosen.has(op) ? undefined : new Set([op])),
  }));
  const named = [];
  for (const point of placed.filter(({op}) => !chosen || chosen.has(op)).slice(0, 4)) {
    const isNear = ({cx, cy}) => Math.abs(cx - point.cx) < 130 && Math.abs(cy - point.cy) < 26;
    if (!named.some(isNear)) named.push(point);
  }
  const label = ({op, cx, cy, r}) => {
    const anchor = cx < x(x.least) + 60 ? 'start' : cx > x(x.most) - 60 ? 'end' : 'middle';
    return chartText(op.name.slice(0, 24), cx, cy + r + 12, anchor, {class: 'label'});
  };
  return [circles, named.map(label)];
}
