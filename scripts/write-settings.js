// Rewrites the table of settings in docs/configuration.md. Run `npm run build` first.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { spellingsOf } = require('../dist/worker/config');
const { OPTIONS } = require('../dist/worker/options');
const { writeFormatted } = require('./generated');

const literal = (text) => text.replace(/[*|]/g, '\\$&');

function rowOf([name, { expects, shownDefault, help }]) {
  const value = expects.replace(/^(an?|one of) | such as 30s$/g, '');
  const cells = [`\`${spellingsOf(name).flag}\``, literal(value), shownDefault && `\`${shownDefault}\``, literal(help)];
  return `| ${cells.join(' | ')}. |\n`;
}

const path = 'docs/configuration.md';
const rows = Object.entries(OPTIONS).map(rowOf).join('');
const before = readFileSync(join(__dirname, '..', path), 'utf8');
const after = before.replace(/(^\| Flag .*\n.*\n)(\|.*\n)*/m, (_, head) => head + rows);
writeFormatted(path, after);
