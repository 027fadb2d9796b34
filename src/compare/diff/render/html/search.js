
// Finds nodes by words. A path also stands in the findings of other files, such as md5sums, so the first match in the
// tree is often not the one that was meant. Each word therefore has a distance from each node, and the least sum wins.
const distances = {wholePath: 0, lastNames: 1, inPath: 2, mentioned: 3};

// The places on the cards read "…sr/bin/git › .text", and may be pasted as they are.
function wordsOfQuery(query) {
  return query.split(/[\s›…]+/).filter(Boolean).map(word => ({
    pattern: new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i'),
    inPath: word.toLowerCase().replace(/^\.\//, '/'),
    asNames: rooted(word).replace(/(.)\/$/, '$1'),
  }));
}

// usr/bin, ./usr/bin and /usr/bin are one path in a package.
const rooted = path => path.toLowerCase().replace(/^(\.?\/)?/, '/');

function distanceFromPath({inPath, asNames}, path) {
  const names = path.endsWith('/') ? path.slice(0, -1) : path;
  if (names === asNames) return distances.wholePath;
  if (names.endsWith(asNames)) return distances.lastNames;
  return path.includes(inPath) ? distances.inPath : distances.mentioned;
}

// The nodes that have every word of `query` in their path or their findings, with those above them. `open` leads to
// the outermost matches, and `best` is the nearest.
function search(root, {query, hiddenTones, diffs}) {
  const words = wordsOfQuery(query);
  const found = {shown: new Set(), open: new Set([root]), count: 0};
  let least = Infinity;
  function visit(node, above, folders) {
    const paths = node === root || words.length === 0 ? [] : [folders + node.name, node.otherName].filter(Boolean).map(rooted);
    const own = words.map(word => Math.min(distances.mentioned, ...paths.map(path => distanceFromPath(word, path))));
    const nearest = own.map((distance, at) => Math.min(distance, above[at]));
    const missing = words.filter((_, at) => nearest[at] === distances.mentioned);
    const mentions = ({pattern}) => pattern.test(node.status ?? '') ||
      node.findings.some(({cause, summary}) => pattern.test(cause) || pattern.test(summary)) ||
      (diffs && node.diffs.some(({number}) => pattern.test(diffs[number] ?? '')));
    const matches = node.ownTones.some(tone => !hiddenTones.has(tone)) && missing.every(mentions);
    if (matches) ++found.count;

    // A folder without findings is the answer only to its own name. Part of its name asks for what is in it.
    const isNamed = missing.length === 0 && (!node.isFolder || own.some(distance => distance <= distances.lastNames));
    const sum = nearest.reduce((total, distance) => total + distance, 0);
    if (words.length > 0 && sum < least && (matches || (isNamed && hasToneShown(node, hiddenTones)))) [least, found.best] = [sum, node];

    for (const child of node.children) visit(child, nearest, node.kind === 'folder' ? folders + node.name : '');
    const leadsToMatch = node.children.some(child => found.shown.has(child));
    if (matches || leadsToMatch) found.shown.add(node);
    if (leadsToMatch && (missing.length > 0 || (node.isFolder && (words.length > 0 || node.tone === root.tone)))) found.open.add(node);
  }
  visit(root, words.map(() => distances.mentioned), '');
  return found;
}
