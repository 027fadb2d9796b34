
// Ties the map, the tree, the search and the detail to one selected node, which the address remembers.
class Explorer {
  constructor({root, nodeAt}) {
    Object.assign(this, {root, placeAt: nodeAt, hashOf: node => node.hash, address: new Address(this)});
    const onSelect = (node, how) => this.address.go(node, how);
    this.tree = new Tree({root, label: 'Every difference', describe: rowOf, onSelect});
    this.map = new Treemap({root, label: 'Map of the differences', describe: tooltipOf, onSelect});
    this.detail = element('section', {id: 'detail', class: 'panel', tabindex: 0, 'aria-label': 'Detail'});
    this.element = element('main', {id: 'explorer', class: root.children.length === 0 ? 'single' : undefined},
      element('div', {class: 'bar'}, element('h2', {}, 'Where they differ'), this.map.crumbs, ...this.toneSwitches()),
      this.map.element,
      element('div', {class: 'finder panel'}, this.searchBar(), this.tree.element),
      this.detail);
  }

  // They are the map's legend too.
  toneSwitches() {
    this.toneBoxes = new Map(tones.map(tone => [tone, element('input', {type: 'checkbox', checked: '', change: () => {
      this.describe(this.tree.selected);
      this.onFilterChange();
    }})]));
    return tones.map(tone => element('label', {class: tone}, this.toneBoxes.get(tone), tone === 'aside' ? 'set aside' : tone));
  }

  get hiddenTones() { return new Set(tones.filter(tone => !this.toneBoxes.get(tone).checked)); }

  searchBar() {
    let timer;
    this.query = element('input', {
      type: 'search', placeholder: 'Search names and causes  ( / )', 'aria-label': 'Search',
      input: () => {
        clearTimeout(timer);
        timer = setTimeout(() => this.onFilterChange(), 120);
      },
      keydown: event => {
        if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
        event.preventDefault();
        clearTimeout(timer);
        this.filter();
        const best = this.best ?? this.tree.rows.find(({node}) => !this.tree.open.has(node))?.node;
        if (best) this.address.go(best);
        this.tree.element.focus();
      },
    });
    this.inDiffs = element('input', {type: 'checkbox', change: async () => {
      await this.loadDiffs();
      this.onFilterChange();
    }});
    this.count = element('span', {class: 'faint', role: 'status'});
    return element('div', {class: 'bar'}, this.query, element('label', {}, this.inDiffs, 'in diffs too'), this.count);
  }

  async loadDiffs() { this.diffs = (await allDiffs)(); }

  filter() {
    const diffs = this.inDiffs.checked && this.diffs;
    const {shown, open, count, best} = search(this.root, {query: this.query.value, hiddenTones: this.hiddenTones, diffs});
    const isShown = node => shown.has(node);
    this.best = best;
    this.count.textContent = counted(count, 'place');
    this.tree.filter(isShown, open);
    this.map.filter(isShown);
  }

  onFilterChange() {
    this.filter();
    this.address.remember();
  }

  filters() { return {query: this.query.value, inDiffs: this.inDiffs.checked, hiddenTones: [...this.hiddenTones]}; }

  // The search belongs to the place. The boxes are the reader's lasting choice, so Back leaves them.
  restore({query, inDiffs, hiddenTones}, isLoad) {
    if (!isLoad && query === this.query.value) return;
    this.query.value = query;
    if (isLoad) {
      for (const [tone, box] of this.toneBoxes) box.checked = !hiddenTones.includes(tone);
      this.inDiffs.checked = inDiffs;
      if (inDiffs) this.loadDiffs().then(() => {
        this.filter();
        this.tree.reveal(this.tree.selected);
      });
    }
    this.filter();
  }

  show(node, isRestored) {
    if (!isRestored && !this.tree.passes(node) && this.query.value) {
      this.query.value = '';
      this.filter();
    }
    this.tree.reveal(node);
    this.map.reveal(node);
    this.describe(node);
  }

  describe(node) {
    this.detail.replaceChildren(...detailOf(node, this.hiddenTones));
    this.detail.scrollTop = 0;
  }

  start() {
    document.body.append(this.element);
    // Only at its end can the report say that it was cut, and that belongs above.
    addEventListener('DOMContentLoaded', () => this.element.before(...document.querySelectorAll('#cut')));
    this.filter();
    this.address.start();
    addEventListener('keydown', event => {
      if (event.key !== '/' || event.target === this.query) return;
      event.preventDefault();
      this.query.focus();
    });
  }
}

const nodeRows = (await embedded('nodes'))();
if (nodeRows.length > 0) new Explorer(buildModel(nodeRows)).start();
