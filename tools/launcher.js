#!/usr/bin/env node
// Becomes dist/tidegauge.js. An old Node must get as far as the message, so this holds no newer syntax.
var needed = 'NEEDED_VERSION'.split('.').map(Number);
var found = process.versions.node.split('.').map(Number);

if (found[0] > needed[0] || (found[0] === needed[0] && found[1] >= needed[1])) {
  void import('./main.js');
} else {
  console.error(
    'tidegauge: needs Node NEEDED_VERSION or later, but this is ' +
      process.version +
      '; get it from https://nodejs.org',
  );
  process.exitCode = 1;
}
