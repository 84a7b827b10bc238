// Prints the public surface of a built checkout, one fact to a line: node scripts/surface [CHECKOUT] [SNAPSHOT]
// Without SNAPSHOT it prints a new snapshot. With one, it names types as that snapshot does, so that the two compare.
const { readFileSync } = require('node:fs');
const { join, resolve } = require('node:path');
const { openBuild } = require('./build');
const { namesOf } = require('./names');
const { typesOf } = require('./types');

const [root = join(__dirname, '..', '..'), snapshot] = process.argv.slice(2);
const build = openBuild(resolve(root));
const exportedThen = snapshot && readFileSync(snapshot, 'utf8').match(/(?<=^export )\w+$/gm);

console.log([...new Set([...namesOf(build), ...typesOf(build, exportedThen)])].sort().join('\n'));
