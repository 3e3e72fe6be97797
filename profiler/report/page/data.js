// Unpacks what page_data.py packed, and works out what several parts of the page share.

// As in convert/roles.py.
const Role = {OTHER: 0, OP: 1, NODE: 2, RUN: 3, COMPILE: 4, PASS: 5, PYTHON: 6, SAMPLE: 8};
const ROLE_COLOURS = ['other', 'other', 'other', 'run', 'compile', 'pass', 'python', 'other', 'python'];
const COLOURED_CATEGORIES = 6;

async function loadData() {
  const bytes = await gunzip(byId('data').textContent);
  const textEnd = 4 + new DataView(bytes.buffer).getUint32(0, true);
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(4, textEnd)));
  const doubles = unshuffle(bytes.subarray(textEnd));
  let used = 0;
  const column = (count) => doubles.subarray(used, used += count);
  for (const line of data.lines) {
    line.starts = accumulate(column(line.count));
    line.durations = column(line.count);
    line.kinds = column(line.count);
  }
  for (const allocator of data.allocators) {
    allocator.times = accumulate(column(allocator.count));
    allocator.inUse = column(allocator.count);
  }
  data.code = new Map(data.code);
  data.peaks = new Map(data.peaks.map(([device, [flops, bytes]]) => [device, {flops, bytes}]));
  data.opTime = sumOf(data.ops, 'time');
  for (const op of data.ops) op.stack = data.stacks[op.stack];
  colourCategories(data);
  data.kinds = data.kinds.map(([name, role, number, stats]) => {
    const op = data.ops[number];
    return {name, role, op, stats, colour: op?.colour ?? ROLE_COLOURS[role]};
  });
  return data;
}

async function gunzip(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function unshuffle(shuffled) {
  const bytes = new Uint8Array(shuffled.length);
  let from = 0;
  for (let first = 0; first < 8; first++) {
    for (let to = first; to < bytes.length; to += 8) bytes[to] = shuffled[from++];
  }
  return new Float64Array(bytes.buffer);
}

function accumulate(gaps) {
  for (let i = 1; i < gaps.length; i++) gaps[i] += gaps[i - 1];
  return gaps;
}

/** The dearest categories get a colour each, and the others share one. */
function colourCategories(data) {
  const groups = groupOps(data.ops, 'category');
  groups.forEach((group, rank) => {
    for (const op of group.ops) op.colour = `op${Math.min(rank, COLOURED_CATEGORIES)}`;
  });
  data.categories = groups.slice(0, COLOURED_CATEGORIES + 1).map(
      ({name}, rank) => [rank < COLOURED_CATEGORIES ? name || 'ops' : 'other ops', `op${rank}`]);
}

const sumOf = (rows, field) => rows.reduce((sum, row) => sum + row[field], 0);

/** One row of totals for each value of `field`, the dearest first. */
function groupOps(ops, field) {
  const members = new Map();
  for (const op of ops) {
    if (!members.has(op[field])) members.set(op[field], []);
    members.get(op[field]).push(op);
  }
  const row = ([name, ops]) => ({
    name,
    ops,
    time: sumOf(ops, 'time'),
    flops: sumOf(ops, 'flops'),
    bytes: sumOf(ops, 'bytes'),
    sampled: ops.some((op) => op.sampled),
    colour: ops[0].colour,
    device: ops.every((op) => op.device === ops[0].device) ? ops[0].device : undefined,
  });
  return [...members].map(row).sort((a, b) => b.time - a.time);
}

/** Billions of `field`, which is "flops" or "bytes", for each second. */
const rateOf = (row, field) => row.time ? row[field] / row.time * 1e3 : 0;

/** The peak that a row comes closest to, and its fraction of that. Undefined if unknown. */
function limitOf(data, row) {
  const peaks = data.peaks.get(row.device);
  if (!peaks || !row.time || !(row.flops || row.bytes)) return undefined;
  const [compute, memory] = ['flops', 'bytes'].map((field) => rateOf(row, field) / peaks[field]);
  return compute >= memory ? {name: 'compute', fraction: compute} : {name: 'memory', fraction: memory};
}

/** The first index from `low` on whose value is above `limit`, in a sorted array. */
function firstAbove(values, limit, low = 0) {
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] > limit) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}
