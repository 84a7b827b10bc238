const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { format, resolveConfig } = require('prettier');

/** Writes a file of the repository as `npm run format` would leave it. `path` is from the repository's root. */
async function writeFormatted(path, text) {
  const filepath = join(__dirname, '..', path);
  writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
}

module.exports = { writeFormatted };
