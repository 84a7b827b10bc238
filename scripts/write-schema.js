// Writes schema/request.schema.json from the zod schema. Run `npm run build` first.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const prettier = require('prettier');
const { requestJsonSchema } = require('../dist/model/input');

async function main() {
  const filepath = join(__dirname, '..', 'schema', 'request.schema.json');
  const style = await prettier.resolveConfig(filepath);
  writeFileSync(filepath, await prettier.format(JSON.stringify(requestJsonSchema()), { ...style, filepath }));
}

main();
