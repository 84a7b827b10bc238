// Rewrites `settings` in deploy/values.schema.json from the worker's options. Run `npm run build` first.
const schema = require('../deploy/values.schema.json');
const { settingsSchema } = require('../dist/worker/values-schema');
const { writeFormatted } = require('./generated');

schema.properties.settings = settingsSchema();
writeFormatted('deploy/values.schema.json', JSON.stringify(schema));
