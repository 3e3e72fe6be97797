// The heading, the three cards beneath it, and the lists at the foot of the page.

function showOverview(data) {
  document.title = `${printable(data.title)} – hlox profile`;
  fill(byId('title'), {}, data.title);
  fill(byId('about'), {}, counted(data.eventCount, 'event'), data.host && ` on ${data.host}`);
  fill(byId('warnings'), {}, data.warnings.map((text) => element('p', {class: 'warning'}, text)));
  card('wall-time', 'Wall time', ...wallTime(data));
  card('hottest', ...hottest(data));
  card('peak-memory', 'Peak memory', ...peakMemory(data.allocators[0]));
  fill(byId('wide-lists'), {}, temporaryLists(data), recompileList(data.recompiles));
  fill(byId('lists'), {}, programList(data.programs),
       timeList('Compiler passes', 'Pass', data.passes, 'compile'),
       timeList('Python functions', 'Function', data.python, 'python'));
}

function card(id, title, large, ...rest) {
  fill(byId(id), {}, element('h2', {}, title), element('p', {class: 'large'}, large), rest);
}

function wallTime(data) {
  const parts = [
    ['running', data.running, 'op0'],
    ['compiling', data.compiling, 'compile'],
    ['other', data.duration - data.compiling - data.running + data.both, 'other'],
  ].filter(([, time]) => time > 0);
  const bar = ([name, time, colour]) => {
    const alone = name === 'compiling' ? time - data.both : time;
    return element('i', {style: {flex: alone / data.duration, background: `var(--${colour})`}});
  };
  const overlap = data.both && element('span', {class: 'muted'}, `less ${duration(data.both)} of both at once`);
  const label = ([name, time, colour]) =>
      element('span', {}, dot(colour), `${name} `, element('b', {}, duration(time)));
  return [
    duration(data.duration),
    element('div', {class: 'stack'}, parts.map(bar)),
    element('div', {class: 'legend'}, parts.map(label), overlap),
  ];
}

function hottest(data) {
  if (!data.ops.length) return ['Slowest op', 'None ran'];
  const line = groupOps(data.ops, 'source').find((group) => group.name);
  const op = data.ops[0];
  const share = element('small', {class: 'muted'},
                        `${percent((line ?? op).time / data.opTime)} of the ops’ time`);
  if (!line) return ['Slowest op', [op.name, share], element('p', {class: 'muted'}, op.program)];
  const names = [...new Set(line.ops.map(({name}) => name))].slice(0, 8).join(', ');
  return [
    'Slowest source line',
    [baseName(line.name), share],
    element('p', {class: 'code'}, data.code.get(line.name) ?? line.name),
    element('p', {class: 'muted'}, `${duration(line.time)} in ${names}`),
  ];
}

function peakMemory(allocator) {
  if (!allocator) return ['Not recorded'];
  const [bytes, , contents, owner] = allocator.holders[0] ?? [];
  const place = allocator.name && `in ${allocator.name}, `;
  return [
    byteSize(allocator.peak),
    element('p', {}, `${place}at ${duration(allocator.peakTime)}`),
    bytes && element('p', {class: 'muted'}, `Largest: ${byteSize(bytes)}, ${contents || owner || 'copied in'}`),
  ];
}

function listSection(title, columns, rows) {
  const heading = element('div', {class: 'bar'}, element('h2', {}, title));
  return rows.length && element('section', {}, heading, plainTable(columns, rows.slice(0, 200)));
}

function programList(programs) {
  const numbers = ['Compiles', 'Compiling', 'Runs', 'Running', 'Each run'];
  const row = ([name, compiles, compiling, runs, running, durations]) =>
      [name, whole(compiles), compiling && duration(compiling), whole(runs),
       running && duration(running), durations && duration(durations / runs)];
  const columns = [['Program', 'name'], ...numbers.map((title) => [title, 'number'])];
  return listSection('Programs', columns, programs.map(row));
}

function recompileList(recompiles) {
  const columns = [['Program', 'word'], ['Time', 'number'], ['Called at', 'word'], ['Because', 'prose']];
  const row = ([name, time, source, reason]) => [name, duration(time), baseName(source), reason];
  return listSection('Compiled again', columns, recompiles.map(row));
}

/** What is inside each `temp` that was held at a peak. */
function temporaryLists(data) {
  const columns = [
    ['Size', 'number'], ['Arrays', 'number'], ['Contents', 'word'], ['Made by', 'word'],
    ['Source line', 'word'], ['Code', 'name code'],
  ];
  const list = ([total, , , owner, arrays, gaps]) => {
    const row = ([bytes, count, contents, op, source]) => [
      [byteSize(bytes), meter(Math.min(bytes / total, 1), 'op0')], count && whole(count), contents,
      op, baseName(source), data.code.get(source),
    ];
    const rows = arrays.length && gaps ? [...arrays, [gaps, 0, '(gaps)', '', '']] : arrays;
    const title = `In the ${byteSize(total)} of temp, when ${owner} uses most of it`;
    return listSection(title, columns, rows.map(row));
  };
  return data.allocators.map((allocator) => allocator.holders.map(list));
}

function timeList(title, noun, times, colour) {
  const row = ([name, time]) => [name, [duration(time), meter(time / times[0][1], colour)]];
  return listSection(title, [[noun, 'name'], ['Self time', 'number']], times.map(row));
}
