
// What the tree, the detail and the table share.
const spelled = state => state.replace('-', ' ');
const dot = state => element('span', {class: `dot ${state}`, title: spelled(state)});
const linkTo = node => element('a', {class: 'function', href: `#f${node.id}`}, node.name);
const checkbox = (label, change) => {
  const box = element('input', {type: 'checkbox', change});
  return [box, element('label', {}, box, label)];
};

function searchBox(label, onSearch, onEnter = () => {}) {
  let timer;
  return element('input', {
    type: 'search', placeholder: label, 'aria-label': label,
    input() {
      clearTimeout(timer);
      timer = setTimeout(onSearch, 120);
    },
    keydown(event) {
      if (event.key !== 'Enter') return;
      clearTimeout(timer);
      onSearch();
      onEnter();
    },
  });
}

function detailOf(node, state) {
  const facts = node.kind === 'table' ? {Size: byteSize(node.size)} : node.instructions === 0 ? {} : {
    Size: byteSize(node.size),
    Instructions: withCommas(node.instructions) + (node.coverage === 'no-data' ? '' : `, ${withCommas(node.instructionsRun)} run`),
    Complexity: `${withCommas(node.complexity)}, accumulated ${withCommas(node.accumulated)}`,
  };
  const [blockers, callers] = [element('div'), element('ul')];
  return [
    element('h3', {}, node.name),
    element('p', {}, element('span', {class: `tag ${state}`}, spelled(state)), ' ',
      element('code', {class: 'faint'}, [node.place, node.kind !== 'function' && node.kind, node.fold].filter(Boolean).join(' · '))),
    element('dl', {}, ...Object.entries(facts).flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)])),
    blockers,
    inBatches(blockers, node.blockers, 'blocker', ({rank, text}) => element('div', {},
      element('h4', {}, `Blocker ${rank}`), element('p', {}, text)), 20),
    element('h4', {}, counted(node.callers.length, 'caller')),
    callers,
    inBatches(callers, node.callers, 'caller', caller => element('li', {}, dot(stateOf(caller)), linkTo(caller))),
  ];
}

// The whole tree in one line, from its first row to its last. A cell stacks the states of the rows that it stands for.
class Strip {
  static mostCells = 400;

  constructor(onPick) {
    this.cursor = element('b');
    this.element = element('div', {id: 'strip', role: 'img', 'aria-label': 'Overview of the call tree, by coverage'});
    this.onPick = onPick;
  }

  show(calls, hasBlocker) {
    this.calls = calls;
    const count = Math.min(calls.length, Strip.mostCells);
    const cells = Array.from({length: count}, (_, at) => {
      const part = calls.slice(Math.floor(at * calls.length / count), Math.floor((at + 1) * calls.length / count));
      const share = test => `${100 * part.filter(test).length / part.length}%`;
      const blocked = part.find(hasBlocker);
      const pick = blocked ?? part.find(call => call.state === 'not-run') ?? part[0];
      const cell = element('i', {class: blocked && 'blocks', title: pick.node.name, click: () => this.onPick(pick)});
      cell.style.setProperty('--run', share(call => call.state === 'run'));
      cell.style.setProperty('--known', share(call => call.state !== 'no-data'));
      return cell;
    });
    this.element.replaceChildren(...cells, this.cursor);
  }

  point(call) {
    const at = this.calls.indexOf(call);
    this.cursor.hidden = at < 0;
    this.cursor.style.left = `calc((100% - 3px) * ${(at + 0.5) / this.calls.length})`;
  }
}
