// The timeline: a track for each thread and stream, of which only the rows in sight are drawn.

const TITLE_HEIGHT = 22;
const ROLE_LABELS = [
  [Role.RUN, 'a program’s run'], [Role.COMPILE, 'compiling'], [Role.PYTHON, 'Python'],
  [Role.OTHER, 'other'],
];

class Timeline {
  constructor(data, view, selection, theme) {
    Object.assign(this, {data, view, selection});
    this.canvas = byId('timeline-canvas');
    this.scroller = byId('timeline-scroller');
    this.tracks = makeTracks(data);
    this.rows = this.tracks.flatMap((track) => track.rows);
    this.placeRows();
    this.showButtons();
    this.showLegend();
    showRuler(byId('timeline-axis'), view, theme);
    navigate(this.canvas, view, (pointer) => {
      const op = this.under(pointer)?.kind.op;
      selection.set(op && new Set([op]));
    });
    this.canvas.onpointermove = (pointer) => pointer.buttons || this.describe(pointer);
    this.canvas.ondblclick = (pointer) => {
      const event = this.under(pointer);
      view.fit(event?.start ?? 0, event?.end ?? view.whole);
    };
    selection.watch((ops) => {
      for (const row of this.rows) row.selected = ops && narrowRow(row, ops);
      byId('timeline-next').hidden = !ops;
    });
    this.scroller.onscroll = keepDrawn(this.canvas, [view, selection, theme], () => this.draw());
  }

  placeRows() {
    let y = 0;
    for (const track of this.tracks) {
      track.y = y;
      y += TITLE_HEIGHT;
      for (const row of track.rows) {
        row.y = y;
        y += ROW_HEIGHT;
      }
    }
    byId('timeline-spacer').style.height = `${y}px`;
    this.canvas.style.height = `min(${y}px, ${getComputedStyle(this.scroller).maxHeight})`;
    if (!y) fill(byId('timeline-spacer'), {style: {height: ''}}, emptyNote('There are no events.'));
  }

  showButtons() {
    const {view} = this;
    const runs = this.eventsOf((kind) => kind.role === Role.RUN);
    const ops = this.spanOfOps();
    fill(byId('timeline-views'), {},
         button('Everything', () => view.show(0, view.whole)),
         ops && button('All ops', () => view.fit(...ops)),
         runs.length && button('A typical run', () => view.fit(...typicalRun(runs))));
    fill(byId('timeline-steps'), {},
         button('Next selected', () => this.showNext(), {id: 'timeline-next', hidden: ''}),
         button('−', () => view.zoom(0.5), {'aria-label': 'Zoom out'}),
         button('+', () => view.zoom(2), {'aria-label': 'Zoom in'}));
  }

  showLegend() {
    const roles = new Set(this.data.kinds.map((kind) => kind.role));
    const entries = ROLE_LABELS.filter(([role]) => roles.has(role))
                        .map(([role, label]) => [label, ROLE_COLOURS[role]]);
    const entry = ([label, colour]) => element('span', {}, dot(colour), label.slice(0, 40));
    fill(byId('legend'), {}, [...this.data.categories, ...entries].map(entry));
  }

  eventsOf(isWanted) {
    const events = [];
    for (const {starts, ends, kinds} of this.rows) {
      kinds.forEach((kind, i) => isWanted(kind) && events.push({kind, start: starts[i], end: ends[i]}));
    }
    return events;
  }

  spanOfOps() {
    let [start, end] = [Infinity, -Infinity];
    for (const {starts, ends, kinds} of this.rows) {
      start = Math.min(start, starts[kinds.findIndex((kind) => kind.op)] ?? start);
      end = Math.max(end, ends[kinds.findLastIndex((kind) => kind.op)] ?? end);
    }
    return start <= end && [start, end];
  }

  /** Goes to the first selected event after the one last shown, or else to the very first. */
  showNext() {
    const firstAfter = (time) => this.rows.flatMap(({selected: {starts, ends}, y}) => {
      const index = firstAbove(starts, time);
      return index < starts.length ? [{start: starts[index], end: ends[index], y}] : [];
    }).sort((a, b) => a.start - b.start)[0];
    const isInPlace = this.shown?.view === this.view.value;
    const next = firstAfter(isInPlace ? this.shown.start : this.view.value.start) ?? firstAfter(-1);
    if (!next) return;
    const length = next.end - next.start;
    this.view.show(next.start - 2 * length, 5 * length);
    this.scroller.scrollTop = next.y - this.canvas.clientHeight / 2;
    this.shown = {start: next.start, view: this.view.value};
  }

  draw() {
    const drawing = beginDrawing(this.canvas);
    const {context, width, height, colour} = drawing;
    const top = this.scroller.scrollTop;
    const isInSight = ({y}) => y + TITLE_HEIGHT > top && y < top + height;
    drawTimeGrid(drawing, this.view);
    for (const {title, tooDeep, y} of this.tracks.filter(isInSight)) {
      const label = printable(title) + (tooDeep ? ` (${whole(tooDeep)} nest too deeply to show)` : '');
      context.fillStyle = colour('card');
      context.fillRect(0, y - top, Math.min(context.measureText(label).width + 6, width), TITLE_HEIGHT);
      context.fillStyle = colour('muted');
      context.fillText(label, 0, y - top + TITLE_HEIGHT / 2 + 2);
    }
    for (const row of this.rows.filter(isInSight)) {
      context.globalAlpha = row.selected ? 0.3 : 1;
      drawRow(drawing, row, row.y - top, this.view.value);
      context.globalAlpha = 1;
      if (row.selected) drawRow(drawing, row.selected, row.y - top, this.view.value);
    }
  }

  under(pointer) {
    const y = pointer.clientY - this.canvas.getBoundingClientRect().top + this.scroller.scrollTop;
    const row = this.rows.find((row) => y >= row.y && y < row.y + ROW_HEIGHT);
    const time = this.view.timeAt(fractionAcross(this.canvas, pointer));
    const index = row ? eventAt(row, time, 2 * this.view.value.span / this.canvas.clientWidth) : -1;
    if (index < 0) return undefined;
    return {kind: row.kinds[index], start: row.starts[index], end: row.ends[index]};
  }

  describe(pointer) {
    const event = this.under(pointer);
    if (!event) return hideTooltip();
    const {kind, start, end} = event;
    const stats = new Map(kind.stats);
    const calls = Number(stats.get('occurrences') ?? 1);
    const isEstimate = kind.op && Number(stats.get('sampled'));
    const time = duration(end - start) + (kind.op && calls > 1 ? ` for ${counted(calls, 'call')}` : '');
    showTooltip(pointer, eventName(kind).slice(0, 300), [
      ['Duration', isEstimate ? `≈ ${time}, by sampling` : time],
      ['Start', !isEstimate && duration(start)],
      ...kind.op ? briefFacts(this.data, kind.op) :
                   kind.stats.slice(0, 16).map(([name, value]) => [name, value.slice(0, 300)]),
    ]);
  }
}

/** The run of median length, of the program that ran for longest. */
function typicalRun(runs) {
  const times = new Map();
  for (const {kind, start, end} of runs) times.set(kind.name, (times.get(kind.name) ?? 0) + end - start);
  const [[name]] = [...times].sort((a, b) => b[1] - a[1]);
  const own = runs.filter((run) => run.kind.name === name);
  own.sort((a, b) => (a.end - a.start) - (b.end - b.start));
  const {start, end} = own[(own.length - 1) >> 1];
  return [start, end];
}
