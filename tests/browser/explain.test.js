// The page of `binsmith explain --html`, as a reader meets it. BINSMITH names the program under test.
const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {after, before, describe, it} = require('node:test');
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

const binsmith = path.resolve(process.env.BINSMITH);

describe('the page of explain', () => {
  let browser;
  let folder;

  before(async () => {
    folder = fs.mkdtempSync(path.join(os.tmpdir(), 'binsmith-explain-'));
    browser = await launch();
  });

  after(async () => {
    await browser?.close();
    fs.rmSync(folder, {recursive: true});
  });

  async function explain(...command) {
    spawnSync(binsmith, ['explain', '--html', 'page.html', '--', ...command], {cwd: folder});
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', error => errors.push(error));
    await page.goto(pathToFileURL(path.join(folder, 'page.html')).href);
    assert.deepEqual(errors, []);
    return page;
  }

  it('marks the chain, and leads to the culprit', async () => {
    const page = await explain('sh', '-c', 'ls probe 2>/dev/null; sleep 0; sh -c "cat absent; exit 1"; exit 1');
    const names = rows => rows.map(row => row.textContent.split(' ')[0]);
    assert.deepEqual(await page.locator('.row.substantive').evaluateAll(names), ['sh', 'sh', 'cat']);
    assert.deepEqual(await page.locator('.row.incidental').evaluateAll(names), ['ls']);
    const colour = row => page.locator(`${row} .track b`).first().evaluate(bar => getComputedStyle(bar).backgroundColor);
    assert.notEqual(await colour('.row.substantive'), await colour('.row.aside'));
    await page.getByRole('link', {name: 'Show it on the timeline'}).click();
    assert.match(await page.locator(':target').textContent(), /^cat absent/);
  });

  it('marks nothing in a run that succeeded', async () => {
    const page = await explain('sh', '-c', 'cat absent; true');
    assert.match(await page.locator('h1').textContent(), /succeeded/);
    assert.equal(await page.locator('.row.substantive').count(), 0);
  });

  it('keeps markup in names and arguments as text', async () => {
    const name = '<img src=x onerror="document.title=1">';
    const markup = '"></title><marquee>&lt;';
    fs.copyFileSync('/bin/cat', path.join(folder, name));
    const page = await explain('sh', '-c', '"./$0" "$1"; exit $?', name, markup);
    assert.equal(await page.locator('img, marquee').count(), 0);
    assert.equal(await page.locator('#culprit .name').textContent(), `${name} ${markup}`);
    assert.ok((await page.locator('#culprit').getAttribute('title')).endsWith(markup));
    assert.ok((await page.locator('h1').textContent()).includes(name));
  });
});
