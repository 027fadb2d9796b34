// The page of `binsmith optimize --html`. BINSMITH names the program under test.
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {it} = require('node:test');
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

it('the page of optimize draws both layouts, and keeps names as text', async context => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'binsmith-optimize-'));
  const browser = await launch();
  context.after(async () => {
    await browser.close();
    fs.rmSync(folder, {recursive: true});
  });
  const markup = '"><img/src=x>';
  fs.writeFileSync(path.join(folder, 'app.c'), `
    __attribute__((noipa, aligned(256))) int hot(int x) { return x * 3; }
    __attribute__((noipa, aligned(256))) int spared(int x) { return x * 5; }
    int main(void) { int sum = 0; for (int i = 0; i < 1000; ++i) sum += hot(i) + spared(i); return sum == 0; }`);
  execFileSync('bash', ['-ec', `gcc -O2 app.c -o app && objcopy --redefine-sym "hot=$1" --redefine-sym "spared=spared$1" app
    "$0" optimize app -o fast --train {} --skip 'spared*' --html page.html`, path.resolve(process.env.BINSMITH), markup], {cwd: folder});

  const page = await browser.newPage();
  await page.goto(pathToFileURL(path.join(folder, 'page.html')).href);
  assert.equal(await page.locator('.heat:has(b)').count(), 2);
  assert.equal(await page.locator('#skipped code').innerText(), `spared${markup}`);
  assert.equal(await page.locator('img').count(), 0);
  const titles = await page.locator('.heat b').evaluateAll(cells => cells.map(cell => cell.title));
  assert.ok(titles.some(title => title.endsWith(markup)));
});
