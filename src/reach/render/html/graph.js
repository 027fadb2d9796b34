
// The call graph, and the tree that it makes for one harness. A chain of calls may be 50,000 deep, so nothing recurses.
const coverageNames = ['no-data', 'not-run', 'run'];

function readGraph(data) {
  const nodes = data.nodes.map(([name, place, kind, fold, coverage, reachedBy, runBy, size, instructions, instructionsRun,
    complexity, accumulated, unreached, isSplitOff], id) => ({
    id, name, place, fold, reachedBy, runBy, size, instructions, instructionsRun, complexity, accumulated, unreached,
    isSplitOff, kind: ['function', 'inlined', 'table'][kind], coverage: coverageNames[coverage], callers: [], blockers: [],
    searchText: `${name} ${place}`.toLowerCase(),
  }));
  for (const node of nodes) {
    node.links = data.nodes[node.id].at(-1).map(([to, evidence, coverage, place]) => (
      {to: nodes[to], evidence: ['direct', 'observed', 'inferred'][evidence], coverage: coverageNames[coverage], place}));
    for (const link of node.links) link.to.callers.push(node);
  }
  const harnesses = data.harnesses.map(([path, entry, hasCoverage], id) => ({id, path, entry: nodes[entry], hasCoverage, blockers: []}));
  data.blockers.forEach(([node, harness, text], index) => {
    const blocker = {rank: index + 1, text};
    nodes[node].blockers.push(blocker);
    harnesses[harness].blockers.push(blocker);
  });
  return {nodes, harnesses};
}

const stateOf = node => node.reachedBy.length > 0 ? node.coverage : 'unreachable';

function stateUnder(harness, node) {
  if (node.runBy.includes(harness.id)) return 'run';
  return harness.hasCoverage && node.coverage !== 'no-data' ? 'not-run' : 'no-data';
}

// A call is a row of the tree. Of all the calls to a node, one has its children, and the others have it as `first`.
// That one is the nearest to the entry among the most telling: outside folded code, run, and not inferred.
function callTreeOf(harness, nodes) {
  const firstCalls = new Map();
  const queues = [0, 1, 2, 3].map(() => ({calls: [], next: 0}));
  function add(parent, link) {
    const call = {harness, parent, link, node: link.to, children: [], state: stateUnder(harness, link.to)};
    if (link.to.kind === 'table' && harness.hasCoverage) call.state = link.coverage ?? 'no-data';
    parent?.children.push(call);
    const doubt = link.to.fold ? 3 : link.coverage === 'not-run' ? 2 : link.evidence === 'inferred' ? 1 : 0;
    queues[doubt].calls.push(call);
    return call;
  }
  function expand() {
    for (let queue; (queue = queues.find(({calls, next}) => next < calls.length));) {
      const call = queue.calls[queue.next++];
      call.first = firstCalls.get(call.node);
      if (call.first) {
        if (call.link.coverage === 'not-run' && harness.hasCoverage) call.state = 'not-run';
        continue;
      }
      firstCalls.set(call.node, call);
      for (const link of call.node.links) if (link.to.reachedBy.includes(harness.id)) add(call, link);
    }
  }
  const root = add(undefined, {to: harness.entry, evidence: 'direct'});
  expand();
  for (const node of nodes) {
    if (firstCalls.has(node) || !node.reachedBy.includes(harness.id)) continue;
    add(root, {to: node, evidence: 'no known path'});
    expand();
  }
  const calls = [];
  for (const waiting = [root]; waiting.length > 0;) {
    const call = waiting.pop();
    call.number = calls.push(call) - 1;
    for (let at = call.children.length; at-- > 0;) waiting.push(call.children[at]);
  }
  return {root, calls, firstCalls};
}

// The calls, and all that lie between them and the root.
function withAncestors(calls) {
  const found = new Set();
  for (let call of calls) for (; call && !found.has(call); call = call.parent) found.add(call);
  return found;
}
