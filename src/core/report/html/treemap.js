
// Splits a box among items that are sorted by falling `weight`. It fills a strip along the shorter side for as long as
// that makes the strip's tiles more nearly square.
function squarify(items, {x, y, width, height}) {
  const boxes = [];
  let rest = items.reduce((sum, item) => sum + item.weight, 0);
  for (let start = 0, end = 0; start < items.length; start = end) {
    const side = Math.min(width, height);
    const scale = width * height / rest;
    let sum = 0;
    for (let best = Infinity; end < items.length; sum += items[end++].weight) {
      const square = ((sum + items[end].weight) * scale / side) ** 2;
      const worst = Math.max(items[start].weight * scale / square, square / (items[end].weight * scale));
      if (worst > best) break;
      best = worst;
    }
    const thickness = sum * scale / side;
    const isColumn = width >= height;
    let along = 0;
    for (const {weight} of items.slice(start, end)) {
      const length = side * weight / sum;
      boxes.push(isColumn ? {x, y: y + along, width: thickness, height: length}
                          : {x: x + along, y, width: length, height: thickness});
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    rest -= sum;
  }
  return boxes;
}

// Nested tiles for nodes that have a `name`, a `weight`, a `tone` and maybe `isFolder`. Tiles too small to hit are
// merged by tone, so their number is bounded by the map's area and not by the tree.
class Treemap {
  static leastArea = 220;
  static titleHeight = 18;

  // `describe` gives a node's tooltip.
  constructor({root, label, describe, onSelect}) {
    Object.assign(this, {top: root, describe, onSelect, isLit: () => true, tiles: new Map()});
    this.crumbs = element('nav', {class: 'crumbs', 'aria-label': 'Zoom'});
    this.element = element('div', {
      class: 'treemap', role: 'listbox', tabindex: 0, 'aria-label': label, keydown: event => this.onKey(event),
    });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  // Fades the nodes that fail `isLit`.
  filter(isLit) {
    this.isLit = isLit;
    this.draw();
  }

  zoom(node) {
    this.top = node;
    this.draw();
  }

  // Outlines a node, or the smallest tile that holds it.
  reveal(node) {
    this.selected = node;
    const path = pathTo(node);
    if (path.includes(this.top)) this.outline();
    else this.zoom(pathTo(this.top).findLast(above => path.includes(above)));
  }

  outline() {
    this.current?.classList.remove('current');
    this.current?.removeAttribute('aria-selected');
    const path = pathTo(this.selected);
    const holds = item => item.merged ? item.merged.includes(path[path.indexOf(item.parent) + 1]) : path.includes(item);
    this.current = this.tiles.get([...this.tiles.keys()].findLast(holds));
    this.current?.classList.add('current');
    this.current?.setAttribute('aria-selected', true);
    this.element.setAttribute('aria-activedescendant', this.current?.id ?? '');
  }

  draw() {
    this.tiles.clear();
    this.element.replaceChildren();
    const box = {x: 0, y: 0, width: this.element.clientWidth, height: this.element.clientHeight};
    if (this.top.children.length > 0) this.drawChildren(this.top, box);
    else this.drawTile(this.top, box);
    this.crumbs.replaceChildren(...pathTo(this.top).map(node => node === this.top
      ? element('span', {}, node.name)
      : element('button', {class: 'plain', click: () => this.zoom(node)}, node.name)));
    this.outline();
  }

  drawChildren(parent, box, prefix = '') {
    const total = parent.children.reduce((sum, child) => sum + child.weight, 0);
    const leastWeight = total * Treemap.leastArea / (box.width * box.height);
    const items = parent.children.filter(child => child.weight >= leastWeight);
    const merged = new Map();
    for (const child of parent.children.filter(child => child.weight < leastWeight)) {
      if (!merged.has(child.tone)) merged.set(child.tone, {parent, tone: child.tone, weight: 0, children: [], merged: []});
      merged.get(child.tone).weight += child.weight;
      merged.get(child.tone).merged.push(child);
    }
    for (const item of merged.values()) {
      items.push(item.merged.length === 1 ? item.merged[0] : {...item, name: `${withCommas(item.merged.length)} smaller`});
    }
    items.sort((a, b) => b.weight - a.weight);
    squarify(items, box).forEach((inner, index) => this.drawTile(items[index], inner, index === 0 ? prefix : ''));
  }

  drawTile(item, {x, y, width, height}, prefix = '') {
    const title = Treemap.titleHeight;
    const isGroup = item.children.length > 0 && width > 56 && height > 2.4 * title;
    // A title for each of usr, lib and x86_64-linux-gnu would leave no room for files, so they share one.
    const dominates = child => child.weight > 0.8 * item.weight && child.children.length > 0;
    if (isGroup && item.isFolder && item.children.some(dominates)) {
      this.drawChildren(item, {x, y, width, height}, prefix + item.name.replace(/[^/]$/, '$& › '));
      return;
    }
    const isLit = (item.merged ?? [item]).some(this.isLit);
    const tile = element('div', {
      class: `tile ${item.tone}${isGroup ? ' group' : ''}${isLit ? '' : ' dim'}`, role: 'option',
      id: `tile-${this.tiles.size}`, title: item.merged ? item.name : this.describe(item),
      click: () => this.enter(item.merged ? item.parent : item),
    }, width > 34 && height >= title - 2 && (isGroup ? prefix : '') + item.name);
    Object.assign(tile.style, {left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`});
    this.tiles.set(item, tile);
    this.element.append(tile);
    if (isGroup) this.drawChildren(item, {x: x + 3, y: y + title, width: width - 6, height: height - title - 3});
  }

  enter(node) {
    if (node.children.length > 0) this.zoom(node);
    this.onSelect(node);
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const nodes = [...this.tiles.keys()].filter(item => !item.merged);
    const step = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
    if (step && nodes.length > 0) this.onSelect(nodes.at((nodes.indexOf(this.selected) + step) % nodes.length), {isStep: true});
    else if (event.key === 'Enter') this.enter(this.selected);
    else if (event.key === 'Escape') this.zoom(this.top.parent ?? this.top);
    else return;
    event.preventDefault();
  }
}
