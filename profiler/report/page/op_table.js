// The table of ops: grouped, filtered and sorted. Choosing a row selects its ops everywhere.

const VIEWS = [
  ['Op', ''], ['Source line', 'source'], ['Scope', 'scope'], ['Framework op', 'framework'],
  ['Category', 'category'], ['Program', 'program'],
];
const FIRST_ROWS = 15;
const NATURAL_ORDER = new Intl.Collator('en', {numeric: true});

class OpTable {
  constructor(data, selection) {
    this.data = data;
    this.selection = selection;
    const offered = VIEWS.filter(([, field]) => !field || data.ops.some((op) => op[field]));
    this.field = chooser(byId('ops-tabs'), offered);
    this.field.watch(() => this.changeView());
    selection.watch(() => this.draw());
    byId('ops-filter').oninput = () => this.filter();
    byId('ops-more').onclick = () => {
      this.limit *= 4;
      this.draw();
    };
    this.changeView();
  }

  changeView() {
    const [title, field] = VIEWS.find(([, field]) => field === this.field.value);
    this.columns = tableColumns(this.data, field, title);
    this.order = {column: this.columns.find((column) => column.sortsFirst), sign: -1};
    this.filter();
  }

  /** Keeps the ops that have every word of the filter, and then groups them. */
  filter() {
    const words = byId('ops-filter').value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (op) => op.searched ??= [
      op.name, op.category, op.program, op.framework, op.source, op.shape,
      this.data.code.get(op.source), ...op.parts.flat()
    ].join('\n').toLowerCase();
    const ops = this.data.ops.filter((op) => words.every((word) => textOf(op).includes(word)));
    this.rows = this.field.value ? groupOps(ops, this.field.value) : ops;
    this.limit = FIRST_ROWS;
    this.sort();
  }

  sort() {
    const {column: {value, style}, sign} = this.order;
    const compare = style === 'number' ? (a, b) => a - b : NATURAL_ORDER.compare;
    this.rows.sort((a, b) => sign * compare(value(a), value(b)) || b.time - a.time);
    this.draw();
  }

  draw() {
    const shown = this.rows.slice(0, this.limit);
    const chosen = this.rows.find((row) => this.isChosen(row));
    if (chosen && !shown.includes(chosen)) shown.push(chosen);
    const table = byId('ops-table');
    const controls = () => [...table.querySelectorAll('button, .row')];
    const focused = controls().indexOf(document.activeElement);
    const heading = element('tr', {}, this.columns.map((column) => this.heading(column)));
    fill(table, {}, element('thead', {}, heading),
         element('tbody', {}, shown.map((row) => this.line(row, row === chosen))));
    controls()[focused]?.focus({preventScroll: true});
    byId('ops-more').hidden = shown.length === this.rows.length;
    fill(byId('ops-total'), {}, this.total(shown));
  }

  total(shown) {
    if (!this.data.ops.length) return 'No op ran while the profiler was on.';
    if (!this.rows.length) return 'No op matches the filter.';
    const time = sumOf(this.rows, 'time');
    return `${whole(shown.length)} of ${counted(this.rows.length, 'row')}. ` +
        `All of them take ${duration(time)}, ${percent(time / this.data.opTime)} of the ops’ time.` +
        (shown.some((row) => row.sampled) ? ' ≈ marks a time estimated by sampling.' : '');
  }

  heading(column) {
    const isSorted = column === this.order.column;
    const sortBy = () => {
      this.order = {column, sign: isSorted ? -this.order.sign : column.style === 'number' ? -1 : 1};
      this.sort();
    };
    const attributes = {
      class: column.style === 'number' ? 'number' : undefined,
      style: {width: column.width},
      'aria-sort': isSorted ? (this.order.sign > 0 ? 'ascending' : 'descending') : undefined,
    };
    return element('th', attributes, button(column.title, sortBy));
  }

  isChosen(row) {
    const chosen = this.selection.value;
    const ops = row.ops ?? [row];
    return chosen?.size === ops.length && ops.every((op) => chosen.has(op));
  }

  line(row, isChosen) {
    const toggle = () => this.selection.set(isChosen ? undefined : new Set(row.ops ?? [row]));
    const cells = this.columns.map(({style, value, show = value}) =>
        cell(style, show(row), style === 'number' ? undefined : printable(value(row))));
    const attributes = {
      class: 'row',
      tabindex: 0,
      'aria-expanded': isChosen,
      onclick: toggle,
      onkeydown: (event) => event.key === 'Enter' && toggle(),
    };
    const details = isChosen && (row.ops ? groupDetails : opDetails)(this.data, row);
    return [
      element('tr', attributes, cells),
      details && element('tr', {class: 'details'}, element('td', {colspan: cells.length}, details)),
    ];
  }
}
