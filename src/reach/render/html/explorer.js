
// A tree of any depth. Its indentation starts again every so many levels, so that names stay in view.
class DeepTree extends Tree {
  static levelsAcross = 32;

  list() {
    this.rows = [];
    const waiting = [];
    const add = (nodes, level) => {
      const shown = nodes.filter(this.isShown);
      for (let position = shown.length; position-- > 0;) {
        waiting.push({node: shown[position], level, position, siblingCount: shown.length});
      }
    };
    for (add([this.root], 1); waiting.length > 0;) {
      const row = waiting.pop();
      this.rows.push(row);
      if (this.open.has(row.node)) add(row.node.children, row.level + 1);
    }
    this.canvas.style.height = `${this.rows.length * Tree.rowHeight}px`;
    this.draw();
  }

  drawRow(row, index) {
    const drawn = super.drawRow(row, index);
    drawn.style.paddingLeft = `${(row.level - 1) % DeepTree.levelsAcross * 14 + 6}px`;
    if (row.level > DeepTree.levelsAcross) drawn.lastChild.append(` · depth ${withCommas(row.level)}`);
    return drawn;
  }
}

// Ties the strip, the tree, the search and the detail to one selected place, which the address remembers. A place is a
// call, or a function that no harness reaches.
class Explorer {
  constructor({nodes, harnesses}) {
    Object.assign(this, {nodes, harnesses, wanted: '', trees: new Map(), address: new Address(this)});
    this.tree = new DeepTree({label: 'Call tree', describe: call => this.rowOf(call), onSelect: (call, how) => this.address.go(call, how)});
    this.strip = new Strip(call => {
      this.address.go(call);
      this.tree.element.focus({preventScroll: true});
    });
    this.detail = element('section', {id: 'detail', class: 'panel', tabindex: 0, 'aria-label': 'Detail'});
    this.choice = element('select', {'aria-label': 'Harness', change: () => this.address.go(this.treeOf(harnesses[this.choice.selectedIndex]).root)},
      ...harnesses.map(({path}) => element('option', {}, path)));
    this.query = searchBox('Search the call tree  ( / )', () => this.onFilterChange(), () => this.selectNextMatch());
    this.count = element('span', {class: 'faint', role: 'status'});
    let foldedSwitch;
    [this.withFolded, foldedSwitch] = checkbox('show folded', () => this.onFilterChange());
    const opener = (label, calls) => element('button', {click: () => this.tree.filter(this.tree.passes, new Set(calls()))}, label);
    const legend = ['run', 'not-run', 'no-data', 'incidental'].map(tone => element('span', {class: 'key'},
      element('span', {class: `dot ${tone}`}), tone === 'incidental' ? 'blocker' : spelled(tone)));
    this.element = element('main', {id: 'explorer'},
      element('div', {class: 'bar'}, element('h2', {}, 'Call tree'), harnesses.length > 1 && this.choice, ...legend),
      this.strip.element,
      element('div', {class: 'finder panel'},
        element('div', {class: 'bar'}, this.query, this.count, foldedSwitch,
          opener('Expand all', () => this.calls), opener('Collapse all', () => [this.tree.root])),
        this.tree.element),
      this.detail);
  }

  treeOf(harness) {
    if (!this.trees.has(harness)) this.trees.set(harness, callTreeOf(harness, this.nodes));
    return this.trees.get(harness);
  }

  use(harness) {
    const {root, calls} = this.treeOf(harness);
    Object.assign(this, {harness, calls});
    // Folded code stays in view where it calls back, as a sort does.
    this.unfolded = withAncestors(calls.filter(call => !call.node.fold && !(call.first && call.parent.node.fold)).concat(root));
    // A real library has hundreds of blockers, and to mark them all would mark every function that ran.
    this.marked = harness.blockers.slice(0, 20);
    this.tree.root = root;
    this.choice.selectedIndex = harness.id;
    this.tree.selected = root;
    this.filter();
  }

  blockerIn(call) { return call.first ? undefined : call.node.blockers.find(blocker => this.marked.includes(blocker)); }

  matches(call) { return this.wanted !== '' && !call.first && call.node.searchText.includes(this.wanted); }

  filter() {
    this.wanted = this.query.value.trim().toLowerCase();
    const inScope = this.withFolded.checked ? this.calls : this.calls.filter(call => this.unfolded.has(call));
    this.found = inScope.filter(call => this.matches(call));
    // Enter goes first to a function that has just this name.
    const isExact = call => call.node.name.toLowerCase() === this.wanted;
    this.found.sort((a, b) => isExact(b) - isExact(a));
    const shown = this.wanted ? withAncestors(this.found) : new Set(inScope);
    this.count.textContent = this.wanted ? `${withCommas(this.found.length)} found` : counted(inScope.length, 'call');
    // At first the tree is open up to the calls that never ran.
    const startsOpen = call => call.node.fold ? this.unfolded.has(call) : call.state !== 'not-run';
    this.tree.filter(call => shown.has(call), this.wanted ? new Set(shown) : new Set(inScope.filter(startsOpen)).add(this.tree.root));
    this.strip.show(inScope, call => this.blockerIn(call));
    this.strip.point(this.tree.selected);
  }

  rowOf(call) {
    const {node, link, first, state} = call;
    const tag = (text, tone = 'aside') => element('span', {class: `tag ${tone}`}, text);
    const blocker = this.blockerIn(call);
    const looks = ['name', state, first && 'again', node.fold && 'folded', this.matches(call) && 'match'];
    return [
      dot(state),
      element('span', {class: looks.filter(Boolean).join(' ')}, node.name),
      blocker && tag(`blocker ${blocker.rank}`, 'incidental'),
      node.kind !== 'function' && tag(node.kind),
      node.isSplitOff && tag('split-off part'),
      link.evidence !== 'direct' && tag(link.evidence),
      node.fold && tag(node.fold),
      first?.children.some(child => this.withFolded.checked || this.unfolded.has(child)) &&
        element('a', {href: this.hashOf(first), title: 'Its calls are shown elsewhere', click: event => {
          event.stopPropagation();
          event.preventDefault();
          this.address.go(first);
        }}, 'see its calls'),
      element('span', {class: 'brief'}, link.place),
    ];
  }

  onFilterChange() {
    this.filter();
    this.address.remember();
  }

  filters() { return {query: this.query.value, withFolded: this.withFolded.checked}; }

  // The search belongs to the place. The box is the reader's lasting choice, so Back leaves it.
  restore({query, withFolded}, isLoad) {
    if (!isLoad && query === this.query.value) return;
    this.query.value = query;
    if (isLoad) this.withFolded.checked = withFolded;
    this.filter();
  }

  selectNextMatch() {
    const at = this.found.indexOf(this.tree.selected);
    if (this.found.length > 0) this.address.go(this.found[(at + 1) % this.found.length], {isStep: at >= 0});
  }

  show(place, isRestored) {
    if (!place.harness) return this.describe(place, 'unreachable');
    if (place.harness !== this.harness) this.use(place.harness);
    if (!isRestored && !this.tree.passes(place) && this.query.value) {
      this.query.value = '';
      this.filter();
    }
    this.tree.reveal(place);
    this.strip.point(place);
    this.describe(place.node, (place.first ?? place).state);
  }

  describe(node, state) {
    this.detail.replaceChildren(...detailOf(node, state));
    this.detail.scrollTop = 0;
  }

  // #f12 is a function, #f12h0 is that under a certain harness, and #f12h0c7 is one of its further calls there.
  hashOf(place) {
    if (!place.harness) return `#f${place.id}`;
    return `#f${place.node.id}h${place.harness.id}${place.first ? `c${place.number}` : ''}`;
  }

  placeAt(hash) {
    if (hash === '') return this.treeOf(this.harnesses[0]).root;
    const [, id, under, number] = hash.match(/^#f(\d+)(?:h(\d+)(?:c(\d+))?)?$/) ?? [];
    const node = this.nodes[id];
    if (!node) return undefined;
    const harness = this.harnesses[[+under, this.harness.id].find(known => node.reachedBy.includes(known)) ?? node.reachedBy[0]];
    if (!harness) return node;
    const {calls, firstCalls} = this.treeOf(harness);
    return calls[number]?.node === node ? calls[number] : firstCalls.get(node);
  }

  start() {
    document.body.append(this.element, functionTable(this.nodes));
    this.use(this.harnesses[0]);
    this.address.start();
    addEventListener('keydown', event => {
      if (event.key !== '/' || event.target.type === 'search') return;
      event.preventDefault();
      this.query.focus();
    });
  }
}

new Explorer(readGraph((await embedded('graph'))())).start();
