// Turns the rows that html_data.cpp writes into the tree that the page shows. Members' names are split into folders,
// functions are grouped by architecture, and a view such as "metadata" becomes one of its parent's diffs.

const tones = ['substantive', 'incidental', 'consequence', 'aside'];  // The gravest first.
const gravest = (a, b) => tones.indexOf(a) <= tones.indexOf(b) ? a : b;
const hasToneShown = (node, hiddenTones) => node.allTones.some(tone => !hiddenTones.has(tone));

function addNode(parent, fields) {
  const node = {parent, children: [], alerts: [], findings: [], diffs: [], sizes: [0, 0], otherName: '', ...fields};
  parent?.children.push(node);
  return node;
}

function groupIn(parent, kind, name) {
  parent.groups ??= new Map();
  if (!parent.groups.has(name)) parent.groups.set(name, addNode(parent, {kind, name}));
  return parent.groups.get(name);
}

function addRow(parent, [, kind, name, otherName, sizeA, sizeB, , findings, change]) {
  const fields = {kind, name, otherName, sizes: [sizeA, sizeB]};
  const said = findings.map(([cause, tone, summary]) => ({cause, tone, summary}));
  fields.alerts = said.filter(({tone}) => tone === 'alert');
  fields.findings = said.filter(({tone}) => tone !== 'alert');
  if (!parent) {
    fields.name = name.split('/').findLast(Boolean) ?? name;
    fields.otherName = otherName.split('/').findLast(Boolean) ?? otherName;
  } else if (change) {
    const [status, architecture, addressA, addressB, notes, isOnlyLineNumbers] = change;
    Object.assign(fields, {status, architecture, addresses: [addressA, addressB], notes});
    const list = isOnlyLineNumbers ? 'functions with other line numbers' : 'functions';
    parent = groupIn(parent, 'functions', architecture ? `kernels for ${architecture}` : list);
  } else if (kind === 'member') {
    // Each keeps its slash. What is past a sane depth stays in the last name.
    const folders = name.match(/[^/]*\/(?=.)/g)?.slice(0, 32) ?? [];
    for (const folder of folders) parent = groupIn(parent, 'folder', folder);
    fields.name = name.slice(folders.join('').length);
  }
  return addNode(parent, fields);
}

// A folder's own entry in an archive, which has its time and mode, joins the folder that its files made.
function joinFolderEntries(node) {
  node.children = node.children.filter(child => {
    const folder = child.kind === 'member' && child.children.length === 0 && !child.otherName &&
                   node.groups?.get(child.name.replace(/\/?$/, '/'));
    if (!folder) return true;
    folder.findings = folder.findings.concat(child.findings);
    folder.diffs = folder.diffs.concat(child.diffs);
    child.joined = folder;
    return false;
  });
}

// Gives each node its tone and its weight on the map, and puts the gravest children first.
function settle(node) {
  if (node.groups) joinFolderEntries(node);
  node.children.forEach(settle);
  node.children = node.children.map(child => {
    const [only] = child.children;
    if (child.kind !== 'folder' || child.children.length > 1 || only.kind !== 'folder' || child.findings.length > 0) return child;
    return Object.assign(only, {name: child.name + only.name, parent: node});
  });
  node.children.sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone) || (b.kind === 'functions') - (a.kind === 'functions'));

  // A member's time is found before its content, and matters less.
  node.findings.sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone));
  node.diffs.sort((a, b) => (a.title === 'metadata') - (b.title === 'metadata'));

  const own = node.findings.map(finding => finding.tone);
  if (node.status) own.push('substantive');
  if (own.length === 0 && node.children.length === 0) own.push('consequence');
  node.ownTones = [...new Set(own)];
  node.allTones = [...new Set([...own, ...node.children.flatMap(child => child.allTones)])];
  node.tone = node.ownTones.reduce(gravest, node.children[0]?.tone ?? 'aside');

  const causes = [...node.findings.filter(({tone}) => tone === node.tone).map(({cause}) => cause),
                  ...node.children.flatMap(child => child.tone === node.tone ? child.causes : [])];
  node.causes = [...new Set(causes)];

  const sum = value => node.children.reduce((total, child) => total + value(child), 0);
  if (node.kind === 'functions') node.sizes = [0, 1].map(side => sum(child => child.sizes[side]));
  node.isFolder = node.children.some(child => ['member', 'wrapper', 'folder'].includes(child.kind));
  // By size alone, a changed setting would vanish beside a library.
  node.weight = node.isFolder ? sum(child => child.weight) : Math.sqrt(Math.max(...node.sizes, 16));
}

// Returns the root, and the nodes by their addresses. #n12 is the row with that number, which is what the markup links
// to. Folders and lists of functions have no row, so #g3 counts them from the top of the tree.
function buildModel(rows) {
  const nodes = [];
  rows.forEach((row, number) => {
    const [parentNumber, kind, name, , , , hasDiff] = row;
    const parent = nodes[parentNumber];
    const node = kind === 'view' ? parent : Object.assign(addRow(parent, row), {hash: `#n${number}`});
    if (hasDiff) node.diffs.push({number, title: kind === 'view' ? name : ''});
    nodes.push(node);
  });
  const [root] = nodes;
  settle(root);
  const groups = [];
  (function numberGroups(node) {
    node.hash ??= `#g${groups.push(node) - 1}`;
    node.children.forEach(numberGroups);
  })(root);
  function nodeAt(hash) {
    const [, kind, number] = hash.match(/^#([ng])(\d+)$/) ?? [];
    if (!kind) return hash === '' ? root : undefined;
    // The report's size limit may have left the row out.
    const node = (kind === 'n' ? nodes : groups)[+number] ?? root;
    return node.joined ?? node;
  }
  return {root, nodeAt};
}

// By the number of their node. One that the report's size limit left out is missing.
const allDiffs = embedded('diffs');
