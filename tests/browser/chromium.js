// Starts the Chromium that CHROMIUM names, or the one on the PATH. Playwright's own download is never used.
const {execFileSync} = require('node:child_process');
const {chromium} = require('playwright-core');

exports.launch = () => chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim(),
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
});
