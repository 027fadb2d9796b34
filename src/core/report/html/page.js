// What every page's script starts with. These files are joined into one module, so they share their names.

// The only way in which elements are made. Children that are strings become text, never markup.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') made.addEventListener(name, value);
    else if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

// Waits until the browser has read one block of data, and gives a function that parses it on first use. Reading 40 MB
// takes seconds, and the page need not wait for a block that it does not show yet.
async function embedded(id) {
  // A newline follows each block. An element there proves nothing, as this script may have added it.
  while (!(document.getElementById(id)?.nextSibling instanceof Text) && document.readyState === 'loading') {
    await new Promise(resume => setTimeout(resume, 10));
  }
  let value;
  return () => value ??= JSON.parse(document.getElementById(id).textContent);
}

const withCommas = number => number.toLocaleString('en-US');
const counted = (count, noun) => `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;

function byteSize(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return power === 0 ? `${size} B` : `${(size / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB`;
}

// The nodes from the root down to `node`. Every widget takes nodes with a `parent` and `children`.
function pathTo(node) {
  const path = [];
  for (; node; node = node.parent) path.push(node);
  return path.reverse();
}

// Adds items to `list` a batch at a time, and returns the button that asks for the next batch. Its value is how many
// are shown.
function inBatches(list, items, noun, draw, batch = 300) {
  let shown = 0;
  const button = element('button', {class: 'more', click: showMore});
  function showMore() {
    list.append(...items.slice(shown, shown += batch).map(draw));
    button.textContent = `Show more (${counted(items.length - shown, noun)} left)`;
    button.value = shown;
    button.hidden = shown >= items.length;
  }
  showMore();
  return button;
}

// A browser refuses storage to a sandboxed page, as some CI servers make it. There the theme lasts until a reload.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function addThemeButton() {
  const key = 'binsmith-theme';
  const root = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => root.dataset.theme ? root.dataset.theme === 'dark' : system.matches;
  function use(theme) {
    if (theme === 'dark' || theme === 'light') root.dataset.theme = theme;
    else delete root.dataset.theme;
    button.textContent = isDark() ? 'Light theme' : 'Dark theme';
  }
  const button = element('button', {id: 'theme', click() {
    // To choose what the system has is the way back to following it.
    const theme = isDark() !== system.matches ? '' : isDark() ? 'light' : 'dark';
    withStorage(storage => storage.setItem(key, theme));
    use(theme);
  }});
  system.addEventListener('change', () => use(root.dataset.theme));
  use(withStorage(storage => storage.getItem(key)));
  document.body.prepend(button);
}

addThemeButton();
