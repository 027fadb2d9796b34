
// A tree of any size: only the rows in view are elements.
class Tree {
  static rowHeight = 24;  // As in widgets.css.

  // `describe` gives the elements of a node's row. `onSelect` also hears whether the choice was a step with a key.
  constructor({root, label, describe, onSelect}) {
    Object.assign(this, {root, describe, onSelect, open: new Set([root]), passes: () => true, kept: new Set(), rows: []});
    this.isShown = node => this.passes(node) || this.kept.has(node);
    this.canvas = element('div', {role: 'none'});
    this.element = element('div', {
      class: 'tree', role: 'tree', tabindex: 0, 'aria-label': label,
      scroll: () => this.draw(), keydown: event => this.onKey(event),
    }, this.canvas);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  // Shows the nodes that pass, with those in `open` expanded.
  filter(passes, open) {
    Object.assign(this, {passes, open, kept: new Set()});
    this.element.scrollTop = 0;
    this.list();
  }

  // Marks a node as the selected one, and brings it into view. If the filter hides it, it is an exception while it is
  // selected, so that a link need not undo the reader's choice.
  reveal(node) {
    this.selected = node;
    const hadKept = this.kept.size > 0;
    this.kept = new Set(this.passes(node) ? [] : pathTo(node));
    const closed = pathTo(node.parent).filter(above => !this.open.has(above));
    for (const above of closed) this.open.add(above);
    if (closed.length > 0 || hadKept || this.kept.size > 0) this.list();
    const top = this.indexOf(node) * Tree.rowHeight;
    const {scrollTop, clientHeight} = this.element;
    const nearest = Math.min(top, Math.max(scrollTop, top + Tree.rowHeight - clientHeight));
    // After a step the tree moves as little as it can. After a jump, the neighbours on both sides help.
    if (top >= 0) this.element.scrollTop = Math.abs(nearest - scrollTop) > Tree.rowHeight ? top - clientHeight / 2 : nearest;
    this.draw();
  }

  indexOf(node) { return this.rows.findIndex(row => row.node === node); }

  toggle(node) {
    if (!this.open.delete(node)) this.open.add(node);
    this.list();
  }

  list() {
    this.rows = [];
    const visit = (nodes, level) => nodes.filter(this.isShown).forEach((node, position, siblings) => {
      this.rows.push({node, level, position, siblingCount: siblings.length});
      if (this.open.has(node)) visit(node.children, level + 1);
    });
    visit([this.root], 1);
    this.canvas.style.height = `${this.rows.length * Tree.rowHeight}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / Tree.rowHeight) - 10);
    const count = Math.ceil(this.element.clientHeight / Tree.rowHeight) + 20;
    this.element.removeAttribute('aria-activedescendant');
    this.canvas.replaceChildren(...this.rows.slice(first, first + count).map((row, at) => this.drawRow(row, first + at)));
  }

  drawRow({node, level, position, siblingCount}, index) {
    const canOpen = node.children.some(this.isShown);
    const twisty = element('span', {class: 'twisty', 'aria-hidden': true});
    const row = element('div', {
      role: 'treeitem', id: `row-${index}`, 'aria-level': level, 'aria-posinset': position + 1,
      'aria-setsize': siblingCount, 'aria-selected': node === this.selected,
      'aria-expanded': canOpen ? this.open.has(node) : undefined,
      click: event => {
        if (canOpen && (event.target === twisty || node === this.selected || !this.open.has(node))) this.toggle(node);
        if (!canOpen || event.target !== twisty) this.onSelect(node);
      },
    }, twisty, ...this.describe(node));
    row.style.top = `${index * Tree.rowHeight}px`;
    row.style.paddingLeft = `${level * 12 - 6}px`;
    if (node === this.selected) this.element.setAttribute('aria-activedescendant', row.id);
    return row;
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || this.rows.length === 0) return;
    const node = this.selected;
    const index = this.indexOf(node);
    const page = Math.floor(this.element.clientHeight / Tree.rowHeight);
    const go = to => this.onSelect(this.rows[Math.max(0, Math.min(to, this.rows.length - 1))].node, {isStep: true});
    const isOpen = this.open.has(node) && node.children.some(this.isShown);
    const action = {
      ArrowDown: () => go(index + 1),
      ArrowUp: () => go(index - 1),
      PageDown: () => go(index + page),
      PageUp: () => go(index - page),
      Home: () => go(0),
      End: () => go(Infinity),
      ArrowRight: () => isOpen ? go(index + 1) : this.toggle(node),
      ArrowLeft: () => isOpen ? this.toggle(node) : go(this.indexOf(node.parent)),
      Enter: () => this.toggle(node),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
