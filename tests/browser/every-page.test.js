// What the pages of all commands have in common. BINSMITH names the program under test.
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {after, before, describe, it} = require('node:test');
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

const steps = Array.from({length: 40}, (_, at) => `step_with_a_name_as_long_as_those_of_real_libraries_${at}`);
const source = `#include <stdio.h>
${steps.map(name => `int ${name}(int x) { return x + 1; }`).join('\n')}
int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size > 0 && data[0] == 'M')
    return ${steps.map(name => `${name}(1)`).join(' + ')};
  return 0;
}
int main(int count, char** arguments) {
  char input = 0;
  fread(&input, 1, 1, count > 1 ? fopen(arguments[1], "r") : stdin);
  LLVMFuzzerTestOneInput(&input, 1);
}`;

const makePages = `
  gcc -g -w app.c -o app
  mkdir corpus a b project
  echo nothing >corpus/a
  echo Many >input
  "$0" reach app --corpus corpus --html reach.html
  "$0" optimize app -o fast --train '{} input' --skip 'step_*' --html optimize.html
  "$0" explain --html explain.html -- sh -c 'for tool in date id ls nproc pwd tty uname wc; do env $tool; done </dev/null
    sleep 0.2; cat --show-nonprinting --squeeze-blank absent; exit 1' || [ $? = 1 ]
  echo 'int kept(void) { return 1; }' | gcc -shared -xc - -o a/library.so
  echo 'int kept(void) { return 1; } int added(void) { return 2; }' | gcc -shared -xc - -o b/library.so
  echo '# built 2024-01-01 10:00:00' >a/stamp
  echo '# built 2024-01-02 10:00:00' >b/stamp
  "$0" diff a b --html diff.html || [ $? = 1 ]
  "$0" diff --each a b --out-dir reports || [ $? = 1 ]
  "$0" summarize reports --html dashboard.html || [ $? = 1 ]
  cd project
  echo 'int main(void) { return 0; }' >main.c
  "$0" rebuild --output out --vary +path --html ../rebuild.html -- gcc -g main.c -o out || [ $? = 1 ]`;

describe('every page', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'binsmith-pages-'));
  const withScript = ['diff', 'explain', 'optimize', 'reach', 'rebuild'];
  let browser;

  before(async () => {
    browser = await launch();
    fs.writeFileSync(path.join(folder, 'app.c'), source);
    execFileSync('bash', ['-ec', makePages, path.resolve(process.env.BINSMITH)], {cwd: folder, stdio: 'pipe'});
  });
  after(async () => {
    await browser.close();
    fs.rmSync(folder, {recursive: true});
  });

  async function visit(name, check, prepare = () => {}) {
    const page = await browser.newPage({viewport: {width: 390, height: 800}});
    const errors = [];
    page.on('pageerror', error => errors.push(error));
    try {
      await prepare(page);
      await page.goto(pathToFileURL(path.join(folder, `${name}.html`)).href);
      if (withScript.includes(name)) await page.locator('#theme').waitFor();
      await check(page);
    } finally {
      await page.close();
    }
    assert.deepEqual(errors, []);
  }

  const isDark = page => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme === 'dark');

  // Each match of `pattern` in the text under an element, and how many lines it lies on.
  const linesOfWords = (page, selector, pattern) => page.locator(selector).evaluateAll((roots, words) => roots.flatMap(root => {
    const found = [];
    for (const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT); walker.nextNode();) {
      for (const {0: word, index} of walker.currentNode.data.matchAll(words)) {
        const range = new Range();
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + word.length);
        found.push({word, lines: new Set([...range.getClientRects()].map(box => box.top)).size});
      }
    }
    return found;
  }), pattern);

  async function assertUnbroken(page, selector, pattern) {
    const words = await linesOfWords(page, selector, pattern);
    assert.notDeepEqual(words, []);
    assert.deepEqual(words.filter(({lines}) => lines > 1), []);
  }

  for (const name of [...withScript, 'dashboard']) {
    it(`${name} fits a phone`, () => visit(name, async page => {
      for (const width of [390, 320]) {
        await page.setViewportSize({width, height: 800});
        await page.evaluate(() => new Promise(requestAnimationFrame));
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
        await assertUnbroken(page, 'h1 b', /\S+/g);
      }
    }));
  }

  for (const name of withScript) {
    it(`${name} remembers the theme`, () => visit(name, async page => {
      await page.getByRole('button', {name: 'Dark theme'}).click();
      await page.reload();
      await page.locator('#theme').waitFor();
      assert.ok(await isDark(page));
    }));
  }

  it('has a theme button where storage is refused', () => visit('explain', async page => {
    await page.getByRole('button', {name: 'Dark theme'}).click();
    assert.ok(await isDark(page));
  }, page => page.addInitScript(() => Object.defineProperty(window, 'localStorage', {get() { throw new Error('refused'); }}))));

  for (const [name, selector] of [['dashboard', 'summary'], ['diff', '.fix'], ['explain', '.evidence'], ['rebuild', '.fix']]) {
    it(`${name} breaks no option at its dashes`, () => visit(name, async page => {
      for (let width = 320; width < 500; width += 12) {
        await page.setViewportSize({width, height: 800});
        await assertUnbroken(page, selector, /(?<!\S)-\S+/g);
      }
    }));
  }

  it('explain keeps its axis above its bars on a phone', () => visit('explain', async page => {
    await assertUnbroken(page, '.axis', /\d.* m?s/g);
    assert.ok((await page.locator('#culprit .track').boundingBox()).width > 250);
  }));

  for (const [name, selector, words] of [
    ['reach', '.behind', /and 32 more$/], ['optimize', 'body', /has 1\d more/], ['explain', 'body', /leaves out \d programs/],
  ]) {
    it(`${name} says that it cut a list`, () => visit(name, async page => {
      assert.match(await page.locator(selector).first().innerText(), words);
    }));
  }
});
