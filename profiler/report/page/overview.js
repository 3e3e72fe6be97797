// The heading, the three cards beneath it, and the lists at the foot of the page.

function showOverview(data) {
  document.title = `${printable(data.title)} – hlox profile`;
  fill(byId('title'), {}, data.title);
  fill(byId('about'), {}, counted(data.eventCount, 'event'), data.host && ` on ${data.host}`);
  fill(byId('warnings'), {}, data.warnings.map((text) => element('p', {class: 'warning'}, text)));
  card('wall-time', 'Wall time', ...wallTime(data));
  card('hottest', ...hottest(data));
  card('peak-memory', 'Peak memory', ...peakMemory(data.allocators[0]));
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
    ['other', data.duration - data.compiling - data.running, 'other'],
  ].filter(([, time]) => time > 0);
  const bar = ([, time, colour]) =>
      element('i', {style: {flex: time / data.duration, background: `var(--${colour})`}});
  const label = ([name, time, colour]) =>
      element('span', {}, dot(colour), `${name} `, element('b', {}, duration(time)));
  return [
    duration(data.duration),
    element('div', {class: 'stack'}, parts.map(bar)),
    element('div', {class: 'legend'}, parts.map(label)),
  ];
}

function hottest(data) {
  if (!data.ops.length) return ['Slowest op', 'None ran'];
  const line = groupOps(data.ops, 'source').find((group) => group.name);
  const op = data.ops[0];
  const share = element('small', {class: 'muted'},
                        `${percent((line ?? op).time / data.opTime)} of the ops’ time`);
  if (!line) return ['Slowest op', [op.name, share], element('p', {class: 'muted'}, op.program)];
  const names = line.ops.slice(0, 8).map(({name}) => name).join(', ');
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
  const row = ([name, compiles, compiling, runs, running]) =>
      [name, whole(compiles), compiles && duration(compiling), whole(runs),
       runs && duration(running), runs && duration(running / runs)];
  const columns = [['Program', 'name'], ...numbers.map((title) => [title, 'number'])];
  return listSection('Programs', columns, programs.map(row));
}

function timeList(title, noun, times, colour) {
  const row = ([name, time]) => [name, [duration(time), meter(time / times[0][1], colour)]];
  return listSection(title, [[noun, 'name'], ['Self time', 'number']], times.map(row));
}
