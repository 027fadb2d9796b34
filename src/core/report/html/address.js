
// Keeps an explorer's selected place in the page's address, so that Back, Forward, a reload and a copied link lead to it.
//
// The address names only the place. What the reader had typed, ticked and scrolled there is the history entry's state,
// so a plain link such as #n12 has none, and leaves the reader's filters alone.
//
// The explorer gives:
//   element, tree, detail     its parts
//   placeAt(hash)             the place that an address names, if any; the empty address names the first
//   hashOf(place)             the reverse
//   show(place, isRestored)   selects it; unless it is restored, a search that hides it is given up
//   filters()                 what to keep of its controls
//   restore(filters, isLoad)  the reverse
class Address {
  constructor(explorer) { this.explorer = explorer; }

  start() {
    this.arrive(true);
    addEventListener('popstate', () => this.arrive(false));
    addEventListener('click', event => this.onClick(event));
  }

  // A run of steps with the arrow keys makes one entry, or Back would have to undo each.
  go(place, {isStep = false} = {}) {
    const hash = this.explorer.hashOf(place);
    const isNew = this.explorer.placeAt(location.hash) !== place && !(isStep && this.wasStep);
    if (isNew) {
      this.remember();
      history.pushState(null, '', hash);
    }
    this.wasStep = isStep && (isNew || this.wasStep);
    this.explorer.show(place, false);
    this.remember(hash);
  }

  remember(hash) {
    const {detail} = this.explorer;
    const lengths = this.moreButtons().map(button => +button.value);
    history.replaceState({filters: this.explorer.filters(), lengths, top: detail.scrollTop}, '', hash);
  }

  moreButtons() { return [...this.explorer.detail.querySelectorAll(':scope > .more')]; }

  arrive(isLoad) {
    const {explorer} = this;
    const {state} = history;
    const named = explorer.placeAt(location.hash);
    this.wasStep = false;
    // Any other anchor of the page is the browser's to follow.
    if (!named && !isLoad) return;
    if (state) explorer.restore(state.filters, isLoad);
    explorer.show(named ?? explorer.placeAt(''), Boolean(state));
    if (state) this.restoreDetail(state);
    // On the way back the browser scrolls the page to where it was.
    if (named && location.hash && (isLoad || !state)) this.bringIntoView(explorer.tree.element);
    this.remember();
  }

  restoreDetail({lengths, top}) {
    this.moreButtons().forEach((button, at) => {
      while (!button.hidden && +button.value < lengths[at]) button.click();
    });
    this.explorer.detail.scrollTop = top;
  }

  onClick(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const link = event.target.closest('a[href^="#"]');
    const place = link && this.explorer.placeAt(link.hash);
    if (!place) return;
    event.preventDefault();
    const {detail, tree} = this.explorer;
    const focused = detail.contains(link) ? detail : tree.element;
    this.go(place);
    this.bringIntoView(focused);
  }

  bringIntoView(focused) {
    const {element, detail} = this.explorer;
    const isBelowTree = detail.offsetLeft === element.offsetLeft;
    if (isBelowTree) detail.scrollIntoView();
    else if (focused !== detail) element.scrollIntoView();
    focused.focus({preventScroll: true});
  }
}
