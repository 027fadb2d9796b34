
// Ties the map, the tree, the search and the detail to one selected node, which the address remembers.
class Explorer {
  constructor({root, nodeAt}) {
    Object.assign(this, {root, nodeAt, hiddenTones: new Set(), isShown: () => true});
    const onSelect = node => this.select(node);
    this.tree = new Tree({root, label: 'Every difference', describe: rowOf, onSelect});
    this.map = new Treemap({root, label: 'Map of the differences', describe: tooltipOf, onSelect});
    this.detail = element('section', {id: 'detail', class: 'panel', tabindex: 0, 'aria-label': 'Detail'});
    this.element = element('main', {id: 'explorer'},
      element('div', {class: 'bar'}, element('h2', {}, 'Where they differ'), this.map.crumbs, ...this.toneSwitches()),
      this.map.element,
      element('div', {class: 'finder panel'}, this.searchBar(), this.tree.element),
      this.detail);
  }

  // They are the map's legend too.
  toneSwitches() {
    return tones.map(tone => element('label', {class: tone}, element('input', {type: 'checkbox', checked: '', change: () => {
      if (!this.hiddenTones.delete(tone)) this.hiddenTones.add(tone);
      this.filter();
    }}), tone === 'aside' ? 'set aside' : tone));
  }

  searchBar() {
    let timer;
    this.query = element('input', {
      type: 'search', placeholder: 'Search names and causes  ( / )', 'aria-label': 'Search',
      input: () => {
        clearTimeout(timer);
        timer = setTimeout(() => this.filter(), 120);
      },
      keydown: event => {
        if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
        event.preventDefault();
        clearTimeout(timer);
        this.filter();
        const first = this.tree.rows.find(({node}) => !this.tree.open.has(node));
        if (first) this.select(first.node);
        this.tree.element.focus();
      },
    });
    this.inDiffs = element('input', {type: 'checkbox', change: async () => {
      this.diffs = (await allDiffs)();
      this.filter();
    }});
    this.count = element('span', {class: 'faint', role: 'status'});
    return element('div', {class: 'bar'}, this.query, element('label', {}, this.inDiffs, 'in diffs too'), this.count);
  }

  filter() {
    const diffs = this.inDiffs.checked && this.diffs;
    const {shown, open, count} = search(this.root, {query: this.query.value, hiddenTones: this.hiddenTones, diffs});
    this.isShown = node => shown.has(node);
    this.count.textContent = counted(count, 'place');
    this.tree.filter(this.isShown, open);
    this.map.filter(this.isShown);
  }

  select(node) {
    if (!this.isShown(node)) {
      this.query.value = '';
      this.hiddenTones.clear();
      for (const box of this.element.querySelectorAll(':scope > .bar input')) box.checked = true;
      this.filter();
    }
    this.show(node);
    if (node.number !== undefined) history.replaceState(null, '', `#n${node.number}`);
  }

  show(node) {
    this.tree.reveal(node);
    this.map.reveal(node);
    this.detail.replaceChildren(...detailOf(node, to => this.select(to)));
    this.detail.scrollTop = 0;
  }

  // False if the address names no node.
  jump(hash) {
    if (!/^#n\d+$/.test(hash)) return false;
    this.select(this.nodeAt(+hash.slice(2)) ?? this.root);
    this.element.scrollIntoView();
    this.tree.element.focus({preventScroll: true});
    return true;
  }

  start() {
    document.body.append(this.element);
    // Only at its end can the report say that it was cut, and that belongs above.
    addEventListener('DOMContentLoaded', () => this.element.before(...document.querySelectorAll('#cut')));
    this.filter();
    if (!this.jump(location.hash)) this.show(this.root);
    addEventListener('hashchange', () => this.jump(location.hash));
    // A link to the place that the address already names changes nothing, so it raises no event.
    for (const link of document.querySelectorAll('.causes a')) {
      link.addEventListener('click', () => link.hash === location.hash && this.jump(link.hash));
    }
    addEventListener('keydown', event => {
      if (event.key !== '/' || event.target === this.query) return;
      event.preventDefault();
      this.query.focus();
    });
  }
}

const nodeRows = (await embedded('nodes'))();
if (nodeRows.length > 0) new Explorer(buildModel(nodeRows)).start();
