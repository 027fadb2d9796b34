// The page of `binsmith reach --html`. BINSMITH names the program under test.
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {after, before, describe, it} = require('node:test');
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

const markup = '</script><img/src=x>';
const source = `#include <stdio.h>
#include <string.h>
int leaf(int x) { return x + 1; }
int twice(int x) { return leaf(x) * 2; }
int decode(const char* p) { return twice(p[0]) + twice(p[1]); }
int hostile(int x) { return twice(x); }
int unused(int x) { return x > 2 ? x * 9 : 0; }
int load(const char* p) {
  if (memcmp(p, "IMG1", 4) == 0)  // ${markup}
    return decode(p + 4);
  return 0;
}
int main(void) {
  char input[32] = {0};
  fread(input, 1, 31, stdin);
  load(input);
  hostile(1);
  return 0;
}`;

describe('the page of reach', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'binsmith-reach-'));
  const sh = script => execFileSync('bash', ['-ec', script, path.resolve(process.env.BINSMITH), markup], {cwd: folder});
  let browser;

  before(async () => {
    browser = await launch();
    fs.writeFileSync(path.join(folder, 'app.c'), source);
    sh(`gcc -g -w -rdynamic -fdebug-prefix-map="$PWD=/moved" app.c -o app && mkdir corpus && echo nothing >corpus/a
        "$0" reach app --corpus corpus --source-dir . --html page.html`);
  });
  after(async () => {
    await browser.close();
    fs.rmSync(folder, {recursive: true});
  });

  async function visit(name, check, options = {}) {
    const page = await browser.newPage(options);
    const errors = [];
    page.on('pageerror', error => errors.push(error));
    await page.goto(pathToFileURL(path.join(folder, name)).href);
    await page.locator('[role=treeitem]').first().waitFor();
    await check(page);
    assert.deepEqual(errors, []);
    assert.equal(await page.locator('img').count(), 0);
    await page.close();
  }
  const names = page => page.locator('.tree .name').allInnerTexts();
  const selected = (page, name) => page.locator('[aria-selected=true] .name').getByText(name, {exact: true}).waitFor();
  async function search(page, text) {
    await page.getByLabel('Search the call tree').fill(text);
    await page.keyboard.press('Enter');
  }

  it('shows a blocker beside its line, and leads from it into the tree', () => visit('page.html', async page => {
    const blocker = page.locator('.blocker').first();
    assert.ok((await blocker.locator('.decision td').innerText()).endsWith(`"IMG1", 4) == 0)  // ${markup}`));
    assert.match(await page.locator('#targets').innerText(), /int unused\(int x\)/);
    await blocker.getByRole('link', {name: 'decode'}).click();
    await selected(page, 'decode');
    assert.equal(await page.locator('#detail .tag').innerText(), 'not run');
  }));

  it('expands a function once, under a call that ran', () => visit('page.html', async page => {
    await page.getByRole('button', {name: 'Expand all'}).click();
    assert.deepEqual(await names(page), ['main', 'load', 'decode', 'twice', 'hostile', 'twice', 'leaf']);
    assert.deepEqual(await page.locator('.tree .name.not-run').allInnerTexts(), ['decode', 'twice']);
    await page.getByRole('link', {name: 'see its calls'}).click();
    assert.equal(await page.locator('[aria-selected=true][aria-expanded=true] .name').innerText(), 'twice');
    await page.getByLabel('show folded').check();
    assert.ok((await names(page)).includes('fread'));
    await page.getByRole('button', {name: 'Collapse all'}).click();
    assert.ok(!(await names(page)).includes('leaf'));
    await search(page, 'LEAF');
    assert.deepEqual(await names(page), ['main', 'hostile', 'twice', 'leaf']);
    await page.locator('#strip .blocks').first().click();
    await selected(page, 'load');
  }));

  it('goes back to a call, and reloads it', () => visit('page.html', async page => {
    const row = () => page.locator('[aria-selected=true]').innerText();
    await page.getByRole('button', {name: 'Expand all'}).click();
    await page.locator('.tree .name.again').click();
    const furtherCall = await row();
    await page.getByRole('link', {name: 'see its calls'}).click();
    assert.notEqual(await row(), furtherCall);
    await page.goBack();
    assert.equal(await row(), furtherCall);
    await page.reload();
    assert.equal(await row(), furtherCall);
    await page.goBack();
    await selected(page, 'main');
  }));

  it('shows a folded function without ticking the box for all', () => visit('page.html', async page => {
    await page.getByLabel('with folded and inlined').check();
    await page.locator('#functions').getByRole('link', {name: 'fread'}).click();
    await selected(page, 'fread');
    assert.equal(await page.getByLabel('show folded').isChecked(), false);
  }));

  it('sorts and filters the table', () => visit('page.html', async page => {
    const listed = () => page.locator('#functions td:first-child').allInnerTexts();
    await page.locator('#functions').getByRole('button', {name: 'Function'}).click();
    const ascending = await listed();
    assert.deepEqual(ascending, [...ascending].sort());
    await page.locator('#functions').getByRole('button', {name: 'Callers'}).click();
    assert.equal((await listed())[0], 'twice');
    await page.getByLabel('Search the functions').fill('unus');
    await page.keyboard.press('Enter');
    assert.deepEqual(await listed(), ['unused']);
    await page.locator('#functions td a').click();
    await page.locator('#detail .tag.unreachable').waitFor();
  }));

  it('names a missing source file, in the dark and on a narrow screen', async () => {
    sh('"$0" reach app --corpus corpus --html moved.html');
    await visit('moved.html', async page => {
      assert.match(await page.locator('.no-source').first().innerText(), /\/moved\/app\.c/);
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(15, 18, 24)');
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
    }, {colorScheme: 'dark', viewport: {width: 420, height: 800}});
  });

  it('folds all but the best targets, and shows an untaken line that is far away', async () => {
    const spares = Array.from({length: 8}, (_, at) => `int spare${at}(int x) { return x * ${at + 2}; }\n`);
    fs.writeFileSync(path.join(folder, 'far.c'), source.replace('    return decode', `${'\n'.repeat(9)}$&`) + spares.join(''));
    sh('gcc -g -w -rdynamic far.c -o far && "$0" reach far --corpus corpus --html far.html');
    await visit('far.html', async page => {
      assert.equal(await page.locator('#targets .place:visible').count(), 5);
      assert.equal(await page.locator('#targets summary').innerText(), '4 more functions');
      assert.equal(await page.locator('#targets .place code').first().evaluate(code => code.getClientRects().length), 1);
      assert.match(await page.locator('.blocker').first().locator('.blocked').innerText(), /19\s+return decode/);
    }, {viewport: {width: 420, height: 800}});
  });

  it('keeps names as text, and has a tree for each harness', async () => {
    sh(`objcopy --strip-debug --redefine-sym "hostile=$1" app '<img src=x>' && "$0" reach app '<img src=x>' --html two.html`);
    await visit('two.html', async page => {
      assert.equal(await page.locator('#blockers, .tree .dot:not(.no-data)').count(), 0);
      assert.ok(!(await names(page)).includes(markup));
      await page.getByLabel('Harness').selectOption('<img src=x>');
      assert.ok((await names(page)).includes(markup));
      await page.reload();
      assert.equal(await page.getByLabel('Harness').inputValue(), '<img src=x>');
    });
  });

  it('stays quick with a chain of 50,000 calls', async context => {
    const define = (name, body) => `.type ${name}, %function\n${name}: ${body}\nret\n.size ${name}, . - ${name}\n`;
    const call = os.arch() === 'arm64' ? 'bl' : 'call';
    const chain = Array.from({length: 50_000}, (_, at) => define(`f${at}`, at < 49_999 ? `${call} f${at + 1}` : 'nop'));
    fs.writeFileSync(path.join(folder, 'chain.s'), `.globl main\n${define('main', `${call} f0`)}${chain.join('')}`);
    sh('gcc -Wa,--noexecstack chain.s -o chain && "$0" reach chain --html chain.html');
    const start = Date.now();
    await visit('chain.html', async page => {
      await search(page, 'f49999');
      await selected(page, 'f49999');
      assert.match(await page.locator('[aria-selected=true]').innerText(), /depth 50,001/);
      await page.locator('#strip i').nth(200).click();
      await selected(page, 'f24999');
      await page.keyboard.press('ArrowDown');
      await selected(page, 'f25000');
      assert.ok(await page.locator('*').count() < 10_000);
    });
    context.diagnostic(`loading, searching and jumping took ${Date.now() - start} ms`);
    assert.ok(Date.now() - start < 20_000);
  });
});
