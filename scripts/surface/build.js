const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

/** A built checkout. Its code is found by what it exports, so that files are free to move. */
function openBuild(root) {
  const read = (path) => readFileSync(join(root, path), 'utf8');
  const filesIn = (folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file));
  const sourcesIn = (...folders) => folders.flatMap(filesIn).filter((file) => file.endsWith('.ts'));
  const built = (source, extension = '.js') => join(root, 'dist', source.replace(/\.ts$/, extension));

  function sourceOf(folder, name) {
    const declaration = new RegExp(`^export (const|function|interface|type) ${name}\\b`, 'm');
    const source = sourcesIn(folder).find((file) => declaration.test(read(file)));
    if (!source) throw new Error(`Nothing in ${folder}/ exports ${name}. If it was renamed, tell scripts/surface.`);
    return source;
  }
  const load = (source) => require(built(source));
  const exported = (folder, name) => load(sourceOf(folder, name))[name];
  return { read, filesIn, sourcesIn, built, sourceOf, load, exported };
}

module.exports = { openBuild };
