// Writes schema/ from the zod schemas. Run `npm run build` first.
const { requestJsonSchema, rolloutJsonSchema, scheduleJsonSchema } = require('../dist/model/input');
const { writeFormatted } = require('./generated');

writeFormatted('schema/request.schema.json', JSON.stringify(requestJsonSchema()));
writeFormatted('schema/schedule.schema.json', JSON.stringify(scheduleJsonSchema()));
writeFormatted('schema/rollout.schema.json', JSON.stringify(rolloutJsonSchema()));
