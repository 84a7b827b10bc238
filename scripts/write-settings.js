// Rewrites the table of settings in docs/configuration.md. Run `npm run build` first.
const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { format, resolveConfig } = require('prettier');
const { spellingsOf } = require('../dist/worker/config');
const { OPTIONS } = require('../dist/worker/options');

const literal = (text) => text.replace(/[*|]/g, '\\$&');

function rowOf([name, { expects, shownDefault, help }]) {
  const value = expects.replace(/^(an?|one of) | such as 30s$/g, '');
  const cells = [`\`${spellingsOf(name).flag}\``, literal(value), shownDefault && `\`${shownDefault}\``, literal(help)];
  return `| ${cells.join(' | ')}. |\n`;
}

const path = join(__dirname, '..', 'docs', 'configuration.md');
const rows = Object.entries(OPTIONS).map(rowOf).join('');
const text = readFileSync(path, 'utf8').replace(/(^\| Flag .*\n.*\n)(\|.*\n)*/m, (_, head) => head + rows);
resolveConfig(path)
  .then((options) => format(text, { ...options, filepath: path }))
  .then((formatted) => writeFileSync(path, formatted));
