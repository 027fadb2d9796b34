// The page of `binsmith diff --html`, as a reader meets it. BINSMITH names the program under test.
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {after, before, describe, it} = require('node:test');
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

const binsmith = path.resolve(process.env.BINSMITH);
const markup = [
  '<img src=x onerror="document.title=1">',
  '</script><script>document.title=2</script>',
  '<!--<script>',
  '"><style>*{display:none}',
  '&lt;b&gt;',
];

describe('the HTML report', () => {
  let browser;
  let folder;
  let usual;

  // `files` gives a side's files by name. `script` runs in each side's folder before that is packed.
  function report(files, {script = '', options = ''} = {}) {
    const work = fs.mkdtempSync(path.join(folder, 'pair-'));
    for (const side of ['a', 'b']) {
      for (const [name, content] of Object.entries(files((a, b) => side === 'a' ? a : b))) {
        fs.mkdirSync(path.dirname(path.join(work, side, name)), {recursive: true});
        fs.writeFileSync(path.join(work, side, name), content);
      }
    }
    execFileSync('bash', ['-ec', `
      for side in a b; do (cd $side; ${script}
        tar --sort=name --mtime=@0 -cf ../$side.tar .); done
      "$0" diff a.tar b.tar --html report.html ${options} >/dev/null || [ $? = 1 ]`, binsmith], {cwd: work});
    return path.join(work, 'report.html');
  }

  // Also fails if the page raises an error, breaks its own policy or asks for another file.
  async function visit(file, act, options = {}) {
    const page = await browser.newPage({viewport: {width: 1400, height: 900}, ...options});
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on('pageerror', error => faults.push(error.message));
    page.on('console', message => message.type() === 'error' && faults.push(message.text()));
    page.on('request', request => request.url().startsWith(url) || faults.push(request.url()));
    try {
      await page.goto(url);
      if (options.javaScriptEnabled !== false) await page.locator('.tile').first().waitFor();
      await act(page);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  }

  const texts = (page, selector) => page.locator(selector).allTextContents();
  const title = page => page.locator('#detail h3').textContent();

  async function find(page, query) {
    await page.getByRole('searchbox').fill(query);
    await page.keyboard.press('Enter');
  }

  before(async () => {
    folder = fs.mkdtempSync(path.join(os.tmpdir(), 'binsmith-browser-'));
    browser = await launch();
    usual = report(pick => ({
      'etc/settings.conf': `language = en\n${pick('', '# new\n')}retries = ${pick(3, 12)} at most\n`,
      'share/doc/stamp.txt': `# built 2024-01-0${pick(1, 2)} 10:00:00\n`,
      'share/table.bin': Buffer.alloc(4000).fill(pick(1, 2), 100, 102),
    }));
  });

  after(async () => {
    await browser?.close();
    fs.rmSync(folder, {recursive: true});
  });

  it('gives the verdict, causes and fixes without script', () => visit(usual, async page => {
    assert.equal(await page.locator('h1').innerText(), 'different 2 substantive causes, 1 incidental');
    assert.deepEqual(await texts(page, '.causes .tag'), ['data', 'text', 'embedded-timestamp']);
    assert.match(await page.locator('.incidental .fix').innerText(), /SOURCE_DATE_EPOCH/);
    assert.equal(await page.locator('#explorer').count(), 0);
  }, {javaScriptEnabled: false}));

  it('jumps from an example to its diff, with the changed words marked', () => visit(usual, async page => {
    assert.equal(await page.locator('.diff').count(), 0);
    await page.locator('.causes a', {hasText: 'settings.conf'}).click();
    await page.locator('.diff').waitFor();
    assert.deepEqual(await texts(page, '.diff tbody tr:last-child td'), ['2 −', 'retries = 3 at most', '3 +', 'retries = 12 at most']);
    assert.deepEqual(await texts(page, '.diff mark'), ['3', '12']);
    await page.reload();
    assert.equal(await title(page), 'settings.conf');
  }));

  it('leads with what to review, one click from the instructions', () => {
    const file = report(pick => ({'code.c': `#include <assert.h>
      #line 20
      int system(const char *);${pick('', '\n')}
      int checks(int *p) { assert(p); return *p; }
      int serve(int n) { return ${pick('n', 'n ? system("<b>sh") : 0')}; }`}), {script: 'gcc -g -O2 -shared -fPIC code.c -o code.so'});
    return visit(file, async page => {
      assert.deepEqual(await texts(page, '.review .tag'), ['imports', 'code']);
      await page.locator('.review a', {hasText: 'serve'}).click();
      await page.locator('.diff').waitFor();
      assert.match(await page.locator('.remark').innerText(), /^at code\.c:23; .*now calls system; now uses "<b>sh"$/);
      await page.locator('.review a', {hasText: 'code.so'}).click();
      assert.deepEqual(await texts(page, '.remark'), ['imports: now calls system (from serve)']);
      await page.locator('.inside a', {hasText: 'functions with other line numbers'}).click();
      assert.deepEqual(await texts(page, '.inside a'), ['checks']);
    });
  });

  it('leads from changed code to each function and its instructions', () => {
    const file = report(pick => ({'code.c': `int limit(void) { return ${pick(3, 12)}; } ${pick('', 'int twice(int n) { return 2 * n; }')}`}),
                        {script: 'gcc -O2 -shared code.c -o code.so'});
    return visit(file, async page => {
      await page.locator('.causes a', {hasText: '.text'}).first().click();
      await page.locator('.inside a', {hasText: 'limit'}).click();
      assert.deepEqual(await texts(page, '.facts .tag'), ['changed']);
      assert.deepEqual(await texts(page, '.diff mark'), ['0x3', '0xc']);
      await find(page, 'functions added');
      assert.equal(await title(page), 'twice');
    });
  });

  it('searches paths, causes and diffs', () => visit(usual, async page => {
    await find(page, 'DOC/sta');
    assert.deepEqual(await texts(page, '.tree .name'), ['a.tar', 'share/', 'doc/', 'stamp.txt']);
    await find(page, 'share data');
    assert.equal(await title(page), 'table.bin');
    await find(page, 'language');
    assert.deepEqual(await texts(page, '.tree .name'), []);
    await page.getByLabel('in diffs too').check();
    assert.deepEqual(await texts(page, '.tree .name'), ['a.tar', 'etc/', 'settings.conf']);
  }));

  it('opens the file that a path names, and not one that mentions it', () => {
    const file = report(pick => ({
      'control/list': `${pick(1, 2)} usr/bin/git-shell usr/bin/git\n`,
      'opt/usr/bin/git-shell': pick('1\n', '2\n'),
      'usr/bin/a-git-shell': pick('1\n', '2\n'),
      'usr/bin/git-shell': pick('1\n', '2\n'),
    }));
    return visit(file, async page => {
      const opened = async query => {
        await find(page, query);
        return (await texts(page, '#detail .crumbs a, #detail h3')).slice(1).join('');
      };
      for (const start of ['', '/', './']) {
        assert.equal(await opened('list'), 'control/list');
        assert.equal(await opened(`${start}usr/bin/git-shell`), 'usr/bin/git-shell');
      }
      assert.equal(await opened('/usr/bin'), 'usr/bin/');
      assert.equal(await opened('…pt/usr › git-shell'), 'opt/usr/bin/git-shell');
    });
  });

  for (const width of [1400, 390]) it(`goes back from a function to its place in the list, and reloads each, at ${width} px`, () => {
    const code = pick => Array.from({length: 400}, (_, n) => `int f${n}(void) { return ${pick(1000, 2000) + n}; }\n`).join('');
    return visit(report(pick => ({'lib/code.c': code(pick)}), {script: 'gcc -shared lib/code.c -o lib/code.so'}), async page => {
      for (const name of ['lib/', 'code.so', 'functions']) {
        await page.locator('.inside').getByRole('link', {name, exact: true}).click();
        await page.reload();
        assert.equal(await title(page), name);
      }
      await page.getByRole('button', {name: 'Show more'}).click();
      const link = page.locator('.inside a').nth(350);
      const [name, hash] = [await link.textContent(), await link.getAttribute('href')];
      await link.scrollIntoViewIfNeeded();
      const box = await link.boundingBox();
      await link.click();
      assert.equal(await title(page), name);
      await page.goBack();
      assert.equal(await title(page), 'functions');
      await page.evaluate(() => new Promise(requestAnimationFrame));
      assert.deepEqual(await link.boundingBox(), box);

      for (let step = 0; step < 3; ++step) await page.getByRole('tree').press('ArrowDown');
      await page.goBack();
      assert.equal(await title(page), 'functions');
      await page.goBack();
      assert.equal(await title(page), 'code.so');

      assert.match(hash, /^#n\d+$/);
      await page.evaluate(to => location.hash = to, hash);
      await page.locator('#detail h3', {hasText: name}).waitFor();
    }, {viewport: {width, height: 900}});
  });

  it('hides an unticked tone in the detail too, and never ticks it again', () => visit(usual, async page => {
    const box = page.getByRole('checkbox', {name: 'incidental'});
    await page.locator('.inside a', {hasText: 'share/'}).click();
    await box.uncheck();
    assert.deepEqual(await texts(page, '.inside a'), ['table.bin']);
    assert.match(await page.locator('#detail').innerText(), /hide 1 of 2 rows/);
    await page.locator('.causes a', {hasText: 'stamp.txt'}).click();
    assert.deepEqual(await texts(page, '.tree [aria-selected=true] .name'), ['stamp.txt']);
    for (const move of ['goBack', 'goBack', 'reload']) {
      await page[move]();
      assert.equal(await box.isChecked(), false, move);
      assert.ok(!(await texts(page, '.tree .name')).includes('stamp.txt'), move);
    }
  }));

  it('shows the place in the header of a hunk, and gives a diff with one side one column', () => {
    const file = report(pick => ({edited: pick('1\n', '2\n'), filled: pick('', 'push\nret\n')}));
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"@@ -1 +1 @@', '"@@ -7 +9 @@ meter.c:33'));
    return visit(file, async page => {
      await find(page, 'edited');
      assert.deepEqual(await texts(page, '.diff td'), ['@@ -7 +9 @@ meter.c:33', '7 −', '1', '9 +', '2']);
      await find(page, 'filled');
      assert.deepEqual(await texts(page, '.diff td:not(.note)'), ['1 +', 'push', '2 +', 'ret']);
    });
  });

  it('keeps reasons and diffs readable on a phone', () => visit(usual, async page => {
    const width = selector => page.locator(selector).first().boundingBox().then(box => box.width);
    assert.ok(await width('.inside td:nth-child(2)') > 250);
    await page.locator('.causes a', {hasText: 'settings.conf'}).click();
    assert.ok(await width('.diff .old:not(.number)') > 250);
    assert.ok((await page.locator('.diff').boundingBox()).y < 600);
    assert.equal((await page.locator('.diff').innerText()).match(/language/g).length, 1);
  }, {viewport: {width: 390, height: 700}}));

  it('draws no map or tree for a file without parts', async () => {
    execFileSync('bash', ['-c', 'echo 1 >one; echo 2 >two; "$0" diff one two --html single.html; [ $? = 1 ]', binsmith], {cwd: folder});
    const page = await browser.newPage();
    await page.goto(pathToFileURL(path.join(folder, 'single.html')).href);
    await page.locator('.diff').waitFor();
    assert.equal(await page.locator('.treemap:visible, .tree:visible').count(), 0);
    await page.close();
  });

  it('maps the differences by size and tone', () => visit(usual, async page => {
    const tile = name => page.getByRole('option', {name});
    const area = name => tile(name).boundingBox().then(box => box.width * box.height);
    assert.ok(await area('table.bin') > 4 * await area('settings.conf'));
    assert.deepEqual(await texts(page, '.tile.incidental:not(.group)'), ['stamp.txt']);
    await tile('table.bin').click();
    assert.equal(await title(page), 'table.bin');
    await tile('share/').click({position: {x: 12, y: 8}});
    assert.equal(await tile('settings.conf').count(), 0);
    await page.getByRole('button', {name: 'a.tar'}).click();
    await page.getByRole('checkbox', {name: 'incidental'}).uncheck();
    assert.deepEqual(await texts(page, '.tile.dim:not(.group)'), ['stamp.txt']);
    assert.ok(!(await texts(page, '.tree .name')).includes('doc/'));
  }));

  it('works by keyboard', () => visit(usual, async page => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return title(page);
    };
    assert.equal(await press('/', 'Enter'), 'settings.conf');
    assert.equal(await press('ArrowLeft', 'ArrowLeft', 'ArrowDown'), 'share/');
    assert.equal(await press('End', 'ArrowRight', 'ArrowRight'), 'stamp.txt');
    await page.getByRole('listbox').focus();
    assert.equal(await press('ArrowLeft', 'Enter'), 'doc/');
    assert.deepEqual(await texts(page, '.tile'), ['stamp.txt']);
    await press('Escape');
    assert.deepEqual(await texts(page, '.tile'), ['table.bin', 'doc/', 'stamp.txt']);
  }));

  it('follows the system theme until it is told otherwise', () => visit(usual, async page => {
    const red = () => page.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);
    assert.ok(await red() < 50);
    await page.getByRole('button', {name: 'Light theme'}).click();
    assert.ok(await red() > 200);
    await page.emulateMedia({colorScheme: 'light'});
    await page.getByRole('button', {name: 'Dark theme'}).click();
    assert.ok(await red() < 50);
  }, {colorScheme: 'dark'}));

  it('shows markup in names and content as text', () => {
    const file = report(pick => Object.fromEntries(
      [...markup, '\u202e\x1b'].map((text, index) => [`name${index}${text}`, `${text} ${pick('old', 'new')}\n`])));
    return visit(file, async page => {
      for (const [index, text] of [...markup, '\\u202e\\x1b'].entries()) {
        await find(page, `name${index}`);
        assert.ok((await texts(page, '.tree .name')).join('').endsWith(`name${index}${text}`), text);
        assert.deepEqual(await texts(page, '.diff td.new:not(.number)'), [`${text} new`]);
        assert.ok((await texts(page, '.causes a')).some(link => link.endsWith(text)), text);
      }
      assert.equal(await page.title(), 'different: a.tar and b.tar');
      assert.deepEqual([await page.locator('img').count(), await page.locator('script').count()], [0, 3]);
    });
  });

  it('draws only what is in view of a large package', () => {
    const file = report(pick => Object.fromEntries(Array.from({length: 5000}, (_, n) => [`many/file${n}`, `${pick('a', 'b')}\n`.repeat(300)])));
    return visit(file, async page => {
      await page.getByRole('tree').press('End');
      assert.equal(await title(page), 'file999');
      assert.ok(await page.locator('*').count() < 6000);
      await page.reload();  // Asks for a diff while the browser is still reading them.
      await page.locator('.diff mark').first().waitFor();
    });
  });

  it('shares a limited size among the diffs, and says what it cut', () => {
    const file = report(pick => ({big: `${pick('old', 'new')} line\n`.repeat(50_000), small: pick('1\n', '2\n')}),
                        {options: '--max-report-size 100K'});
    assert.ok(fs.statSync(file).size <= 100 * 1024);
    return visit(file, async page => {
      assert.match(await page.locator('#cut').innerText(), /is left out/);
      await find(page, 'small');
      assert.deepEqual(await texts(page, '.diff mark'), ['1', '2']);
      await find(page, 'big');
      const more = page.locator('.diff .more');
      while (await more.isVisible()) await more.click();
      assert.match(await page.locator('.diff tr').last().innerText(), /is left out/);
    });
  });
});
