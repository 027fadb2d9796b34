// Usage: screenshot.js REPORT PICTURE SEARCH. Pictures the whole page, with the first match of SEARCH open.
const {pathToFileURL} = require('node:url');
const {launch} = require('./chromium.js');

async function main(report, picture, search) {
  const browser = await launch();
  const page = await browser.newPage({viewport: {width: 1360, height: 760}});
  await page.goto(pathToFileURL(report).href);
  await page.getByRole('searchbox').fill(search);
  await page.keyboard.press('Enter');
  await page.reload();  // Ends the search and keeps the place.
  await page.locator('.diff').first().waitFor();
  await page.evaluate(() => document.activeElement.blur());
  await page.screenshot({path: picture, fullPage: true});
  await browser.close();
}

main(...process.argv.slice(2));
