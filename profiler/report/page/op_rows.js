// What the table says about an op, or about a group of ops.

const MOST_LISTED = 12;

const timeOf = (row) => (row.sampled ? '≈ ' : '') + duration(row.time);

function rateText(row, field) {
  const rate = rateOf(row, field);
  return rate ? figure(rate) : '';
}

function limitText(data, row) {
  const limit = limitOf(data, row);
  if (limit?.name === 'memory' && limit.fraction > 1) return 'in cache';
  return limit ? `${whole(100 * limit.fraction)}% ${limit.name}` : '';
}

/** The columns of one view. Each has a `value` to sort by, and may `show` it otherwise. */
function tableColumns(data, field, title) {
  const text = (title, width, style, value, show) => ({title, width, style, value, show});
  const number = (title, value, show) => ({title, style: 'number', value, show});
  const rate = (title, field) =>
      number(title, (row) => rateOf(row, field), (row) => rateText(row, field));
  const nameless = field === 'scope' ? '(none)' : '(unknown)';
  const name = (row) => (field === 'source' ? baseName(row.name) : row.name) || nameless;
  const share = (row) => row.time / data.opTime || 0;
  const costs = [
    {...number('Self time', (row) => row.time, timeOf), sortsFirst: true},
    number('Share', share, (row) => [percent(share(row)), meter(share(row), row.colour)]),
    field ? number('Ops', (row) => row.ops.length, (row) => whole(row.ops.length)) :
            number('Calls', (row) => row.calls, (row) => whole(row.calls)),
    rate('GFLOP/s', 'flops'),
    rate('GB/s', 'bytes'),
    data.peaks.size &&
        number('Of peak', (row) => limitOf(data, row)?.fraction ?? 0, (row) => limitText(data, row)),
  ];
  const hasCode = field === 'source' && data.code.size;
  const first = text(title, field && !hasCode ? '' : '20%', 'name', (row) => row.name,
                     (row) => [dot(row.colour), name(row)]);
  const details = field ? [
    hasCode && text('Code', '', 'name code', (row) => data.code.get(row.name) ?? ''),
  ] : [
    data.ops.some((op) => op.source) &&
        text('Source line', '15%', 'name path', (op) => op.source, (op) => baseName(op.source)),
    text('Framework op', '', 'name path', (op) => op.framework),
  ];
  return [first, ...costs, ...details].filter(Boolean);
}

function sourceWithCode(data, source, label = source) {
  const code = data.code.get(source);
  return source && [label, code && [element('br', {}), element('code', {}, code)]];
}

/** For tooltips. */
function briefFacts(data, op) {
  return [
    ['Source', sourceWithCode(data, op.source, baseName(op.source))],
    ['Framework op', op.framework],
    ['Result', op.shape],
    ['In all', `${timeOf(op)} in ${counted(op.calls, 'call')}, ${percent(op.time / data.opTime)}`],
    ['GFLOP/s', rateText(op, 'flops')],
    ['GB/s', rateText(op, 'bytes')],
    ['Of peak', limitText(data, op)],
  ];
}

function opDetails(data, op) {
  const calls = Math.max(op.calls, 1);
  const each = [
    duration(op.time / calls),
    op.flops && counted(Math.round(op.flops / calls), 'FLOP'),
    op.bytes && `${byteSize(op.bytes / calls)} read and written`,
  ];
  return definitions([
    ['Op', [op.name, op.category && ` (${op.category})`, op.program && ` of ${op.program}`,
            ` on ${deviceName(op.device)}`]],
    ['Result', op.shape && element('code', {}, op.shape)],
    ['Operands', op.operands.length && element('code', {}, op.operands.join(', '))],
    ['Each call', each.filter(Boolean).join(', ') + (op.sampled ? '; timed by sampling' : '')],
    ['With what it encloses', op.inclusive > op.time && duration(op.inclusive)],
    ['Scope', op.scope],
    ['Framework op', op.framework],
    ['Source', sourceWithCode(data, op.source)],
    ['Stack', op.stack.length > 1 && op.stack.map((frame) => stackLine(data, frame))],
    ['Fuses', op.parts.length > 1 && fusedLines(data, op.parts)],
  ]);
}

function stackLine(data, {name, source, isLibrary}) {
  return element('div', {class: isLibrary ? 'muted' : undefined, title: printable(source)},
                 element(isLibrary ? 'span' : 'b', {}, baseName(source)), name && ` in ${name} `,
                 element('code', {}, data.code.get(source)));
}

/** A fusion's instructions, by the line that they came from. */
function fusedLines(data, parts) {
  const opcodes = new Map();
  for (const [opcode, source] of parts) opcodes.set(source, (opcodes.get(source) ?? new Set()).add(opcode));
  return shortList([...opcodes], ([source, names]) => [
    [...names].join(', '),
    source && element('span', {class: 'muted'}, ` at ${baseName(source)} `),
    element('code', {}, data.code.get(source)),
  ]);
}

function groupDetails(data, group) {
  const entry = (op) => [
    dot(op.colour), element('b', {}, timeOf(op)), ` ${op.name} `,
    element('span', {class: 'muted'}, [op.shape, baseName(op.source)].filter(Boolean).join(', ')),
  ];
  return definitions([['Name', group.name], ['Ops', shortList(group.ops, entry)]]);
}

function shortList(items, show) {
  const more = items.length - MOST_LISTED;
  return [
    items.slice(0, MOST_LISTED).map((item) => element('div', {}, show(item))),
    more > 0 && element('div', {class: 'muted'}, `and ${whole(more)} more`),
  ];
}
