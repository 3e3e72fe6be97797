// Sorts events into rows in which none overlap, and draws a row in a time that depends on the
// number of pixels, not of events.

const ROW_HEIGHT = 19;
const MOST_ROWS = 150;

const newRow = () => ({starts: [], ends: [], kinds: []});

function addToRow(row, start, end, kind) {
  row.starts.push(start);
  row.ends.push(end);
  row.kinds.push(kind);
}

/** A track for each line, and another for its Python calls. Those with the most op time lead. */
function makeTracks(data) {
  const tracks = [];
  for (const {plane, name, count, starts, durations, kinds} of data.lines) {
    const isSamples = data.kinds[kinds[0]]?.role === Role.SAMPLE;
    const title = isSamples ? 'The script’s line, sampled' : `${deviceName(plane)} · ${name}`;
    const main = {title, rows: [], weight: 0, tooDeep: 0};
    const python = {title: `${title} · Python`, rows: [], weight: -1, tooDeep: 0};
    for (let i = 0; i < count; i++) {
      const kind = data.kinds[kinds[i]];
      const track = kind.role === Role.PYTHON ? python : main;
      let depth = 0;
      while (depth < track.rows.length && track.rows[depth].ends.at(-1) > starts[i]) depth++;
      if (depth === MOST_ROWS) {
        track.tooDeep++;
        continue;
      }
      addToRow(track.rows[depth] ??= newRow(), starts[i], starts[i] + durations[i], kind);
      if (kind.op) track.weight += durations[i];
    }
    tracks.push(main, python);
  }
  return tracks.filter((track) => track.rows.length).sort((a, b) => b.weight - a.weight);
}

/** The events of `row` that are of one of the ops. */
function narrowRow(row, ops) {
  const kept = newRow();
  row.kinds.forEach((kind, i) => ops.has(kind.op) && addToRow(kept, row.starts[i], row.ends[i], kind));
  return kept;
}

/** The index of the event at `time`, or of one within `slack` of it, or -1. */
function eventAt(row, time, slack) {
  const next = firstAbove(row.starts, time);
  if (next > 0 && row.ends[next - 1] >= time - slack) return next - 1;
  return row.starts[next] <= time + slack ? next : -1;
}

function drawRow({context, width, colour}, row, y, {start, span}) {
  const pixel = span / width;
  let x = 0;
  while (x < width) {
    // Of the events that share a pixel, the one in its middle stands for all.
    const index = eventAt(row, start + (x + 0.5) * pixel, pixel / 2);
    if (index < 0) {
      const next = firstAbove(row.starts, start + (x + 0.5) * pixel);
      if (next === row.starts.length) return;
      x = Math.max(x + 1, Math.floor((row.starts[next] - start) / pixel));
      continue;
    }
    const kind = row.kinds[index];
    const end = Math.min(Math.max(Math.ceil((row.ends[index] - start) / pixel - 0.5), x + 1), width);
    context.fillStyle = colour(kind.colour);
    context.fillRect(x, y, end - x - (end - x > 3), ROW_HEIGHT - 1);
    if (end - x > 28) {
      context.fillStyle = colour('on-event');
      context.fillText(fitLabel(context, kind, end - x - 8), x + 4, y + ROW_HEIGHT / 2);
    }
    x = end;
  }
}

function fitLabel(context, kind, room) {
  const label = kind.label ??= printable(eventName(kind)).slice(0, 200);
  const letters = Math.floor(label.length * room / (kind.width ??= context.measureText(label).width));
  return letters >= label.length ? label : `${label.slice(0, Math.max(letters - 2, 1))}…`;
}

function eventName({name, role, stats}) {
  const program = role === Role.COMPILE && stats.find(([key]) => key === 'hlo_module')?.[1];
  if (program && !name.includes(program)) return `${name} ${program}`;
  return role === Role.PYTHON ? name.slice(1) : name;
}
