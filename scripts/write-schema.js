// Writes schema/request.schema.json from the zod schema. Run `npm run build` first.
const { requestJsonSchema } = require('../dist/model/input');
const { writeFormatted } = require('./generated');

writeFormatted('schema/request.schema.json', JSON.stringify(requestJsonSchema()));
