// What is worth changing, at the head of the page. Choosing a finding selects its ops everywhere.

function showFindings(data, selection) {
  const entry = ({saving, title, source, evidence, advice, ops}) => {
    const select = () => {
      selection.set(new Set(ops.map((number) => data.ops[number])));
      byId('flame').scrollIntoView();
    };
    return element('li', {},
        element('p', {class: 'saving'}, element('small', {class: 'muted'}, 'up to'), duration(saving)),
        element('div', {},
            element('h3', {}, title),
            source && element('p', {title: printable(source)}, `${baseName(source)} `,
                              element('code', {}, data.code.get(source))),
            element('p', {class: 'muted'}, evidence),
            element('p', {}, advice)),
        ops.length && button('Show its ops', select));
  };
  const about = data.findings.length ? 'Ranked by the time that each could save.' :
                                       'None: this profile has none of the faults that hlox looks for.';
  fill(byId('findings-about'), {}, about);
  fill(byId('findings-list'), {}, data.findings.map(entry));
}
