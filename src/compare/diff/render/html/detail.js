
// What the page says of one node: in a row of the tree, on the map, and in full.

function sizeText({sizes: [a, b]}) {
  if (a === b || a === 0 || b === 0) return a + b === 0 ? '' : byteSize(Math.max(a, b));
  return `${byteSize(b)} (${b > a ? '+' : '−'}${byteSize(Math.abs(b - a))})`;
}

function briefOf(node) {
  if (node.status) return node.status;
  if (node.kind === 'functions') {
    const counts = {changed: 0, added: 0, removed: 0};
    for (const {status} of node.children) ++counts[status];
    return Object.entries(counts).filter(([, count]) => count > 0).map(([status, count]) => `${withCommas(count)} ${status}`).join(', ');
  }
  return node.causes.join(', ');
}

function markOf({status, tone}) {
  return status ? element('span', {class: `status ${status}`, 'aria-hidden': true}, {changed: '~', added: '+', removed: '−'}[status])
                : element('span', {class: `dot ${tone}`, role: 'img', 'aria-label': tone});
}

const tooltipOf = node => [node.name, briefOf(node), sizeText(node)].filter(Boolean).join('\n');

const rowOf = node => [
  markOf(node), element('span', {class: 'name', title: node.name}, node.name), element('span', {class: 'brief'}, briefOf(node)),
];

function factsOf(node) {
  const [a, b] = node.sizes.map(withCommas);
  const addresses = [...new Set(node.addresses?.filter(Boolean))].join(' → ');
  const hasBothSizes = a !== b && !node.sizes.includes(0);
  return element('p', {class: 'facts'},
    node.status && element('span', {class: `tag ${node.status}`}, node.status),
    node.architecture && element('span', {class: 'tag aside'}, node.architecture),
    node.kind === 'functions' && element('span', {}, briefOf(node)),
    addresses && element('span', {}, `at ${addresses}`),
    sizeText(node) && element('span', {}, hasBothSizes ? `${a} → ${b} bytes` : counted(Math.max(...node.sizes), 'byte')));
}

const linkTo = node => element('a', {href: node.hash}, node.name);

function listInside(node, hiddenTones) {
  // A section's finding counts functions that hang under its file.
  const hasCode = node.kind === 'part' && node.findings.some(({cause}) => cause === 'code');
  const inside = hasCode && node.children.length === 0 ? node.parent.children.filter(({kind}) => kind === 'functions').flatMap(list => list.children) : node.children;
  if (inside.length === 0) return [];
  const shown = inside.filter(child => hasToneShown(child, hiddenTones));
  const rows = element('tbody');
  return [
    element('h4', {}, inside === node.children ? 'What differs inside' : 'Functions that differ in this file'),
    element('table', {class: 'inside'}, rows),
    inBatches(rows, shown, 'row', child => {
      const reason = child.findings.find(({tone}) => tone === child.tone)?.summary ?? (child.notes || briefOf(child));
      return element('tr', {},
        element('td', {title: child.name}, markOf(child), linkTo(child)),
        element('td', {class: 'faint', title: reason}, reason),
        element('td', {class: 'faint'}, sizeText(child)));
    }),
    shown.length < inside.length &&
      element('p', {class: 'hidden-rows'}, `The unticked boxes hide ${withCommas(inside.length - shown.length)} of ${counted(inside.length, 'row')}.`),
  ].filter(Boolean);
}

function detailOf(node, hiddenTones) {
  const findings = element('ul', {class: 'findings'});
  const parts = [
    element('nav', {class: 'crumbs', 'aria-label': 'Path'}, ...pathTo(node.parent).map(above => element('span', {}, linkTo(above)))),
    element('h3', {}, node.otherName && node.otherName !== node.name ? `${node.name} → ${node.otherName}` : node.name),
    factsOf(node),
    ...[node.notes, ...node.alerts.map(({cause, summary}) => `${cause}: ${summary}`)].filter(Boolean)
      .map(note => element('p', {class: 'remark'}, element('samp', {}, note))),
    findings,
    inBatches(findings, node.findings, 'finding', ({cause, tone, summary}) => element('li', {class: tone},
      element('span', {class: 'tag'}, cause), element('samp', {}, summary),
      element('samp', {class: 'faint'}, {consequence: '(a consequence)', aside: '(set aside)'}[tone]))),
    ...listInside(node, hiddenTones),
  ];
  for (const diff of node.diffs) {
    if (diff.title) parts.push(element('h4', {}, diff.title));
    const placeholder = element('p', {class: 'faint'}, 'Loading…');
    parts.push(placeholder);
    allDiffs.then(diffs => {
      const text = diffs()[diff.number];
      placeholder.replaceWith(text ? diffView(text) : element('p', {class: 'notice'}, 'This diff is left out (--max-report-size).'));
    });
  }
  return parts;
}
