// The part of the surface that the built code and the shipped files state outright.
const { execFileSync } = require('node:child_process');
const { parse } = require('yaml');

function* commandsUnder(parent, prefix = 'noderoll') {
  for (const command of parent.commands) {
    const name = `${prefix} ${command.name()}`;
    for (const spelling of [command.name(), ...command.aliases()]) yield `command ${prefix} ${spelling}`;
    for (const { short, long, required, argChoices = [] } of command.options) {
      for (const flag of [short, long].filter(Boolean)) yield `flag ${name} ${flag}${required ? ' VALUE' : ''}`;
      for (const choice of argChoices) yield `flag ${name} ${long} ${choice}`;
    }
    yield* commandsUnder(command, name);
  }
}

function* commandLine({ built, exported }) {
  yield* commandsUnder(exported('cli', 'buildProgram')({}));
  // These read their own flags.
  for (const name of ['worker', 'enroll', 'unenroll']) {
    const help = execFileSync(process.execPath, [built('cli/main.ts'), name, '--help'], { encoding: 'utf8' });
    for (const flag of help.match(/(?<=^ {2})--[\w-]+/gm)) yield `flag noderoll ${name} ${flag}`;
  }
  for (const name of Object.keys(exported('worker', 'INHERITED'))) {
    yield `flag noderoll worker ${exported('worker', 'spellingsOf')(name).flag}`;
  }
  for (const [meaning, code] of Object.entries(exported('cli', 'EXIT'))) yield `exit-code ${code} ${meaning}`;
}

function* settings({ exported, read, sourcesIn }) {
  const spellingsOf = exported('worker', 'spellingsOf');
  for (const [name, { expects }] of Object.entries(exported('worker', 'OPTIONS'))) {
    const { key, variable } = spellingsOf(name);
    yield* [`setting ${key}`, `variable ${variable}`];
    for (const choice of /^(?:one|a list) of (.*)/.exec(expects)?.[1].split(', ') ?? [])
      yield `setting ${key} ${choice}`;
  }
  const code = sourcesIn('client', 'worker').map(read).join('\n');
  // Names that end in API are constants.
  const variables = code.match(/\b(NODEROLL|TEMPORAL|SLACK)_[A-Z_]*[A-Z]\b(?<!API)/g);
  for (const variable of variables) yield `variable ${variable}`;
}

/** Each field of a JSON schema, and each value of an enumeration. */
function* fieldsOf(schema, path) {
  for (const value of schema.enum ?? []) yield `${path} = ${value}`;
  for (const variant of schema.anyOf ?? schema.oneOf ?? []) yield* fieldsOf(variant, path);
  if (schema.items) yield* fieldsOf(schema.items, `${path}[]`);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    yield `${path}.${name}`;
    yield* fieldsOf(field, `${path}.${name}`);
  }
}

function* shippedFiles({ read, filesIn }) {
  for (const kind of JSON.parse(read('schema/request.schema.json')).anyOf) {
    yield* fieldsOf(kind, `manifest ${kind.properties.kind.enum[0]}`);
  }
  for (const { metadata, spec } of filesIn('deploy/crds').map((file) => parse(read(file)))) {
    for (const name of spec.names.shortNames ?? []) yield `resource ${metadata.name} as ${name}`;
    for (const { name, schema } of spec.versions) {
      yield* fieldsOf(schema.openAPIV3Schema, `resource ${metadata.name}/${name} `);
    }
  }
  yield* fieldsOf(JSON.parse(read('deploy/values.schema.json')), 'chart ');
  for (const alert of read('deploy/alerts.yaml').match(/(?<=alert: )\w+/g)) yield `alert ${alert}`;
  const { bin, exports } = JSON.parse(read('package.json'));
  for (const entry of [...Object.keys(bin), ...Object.keys(exports)]) yield `package ${entry}`;
}

function* temporalNames({ exported, load, sourcesIn }) {
  for (const name of Object.keys(load('workflows/index.ts'))) yield `workflow ${name}`;
  const context = { world: {}, config: { channels: {} } };
  const activities = {
    ...exported('activities', 'createActivities')({}),
    ...exported('worker', 'notifierActivities')(context),
    ...exported('worker', 'doctorActivities')(context),
  };
  for (const name of Object.keys(activities)) yield `activity ${name}`;
  for (const value of sourcesIn('model', 'workflows').flatMap((source) => Object.values(load(source)))) {
    if (['signal', 'query', 'update'].includes(value?.type)) yield `${value.type} ${value.name}`;
  }
  for (const { name, type } of Object.values(exported('model', 'ATTRIBUTES'))) yield `search-attribute ${name} ${type}`;
}

/** The keys of labels, annotations, taints, finalizers and tags. */
function* marks({ read, sourcesIn }) {
  const code = sourcesIn('model', 'activities', 'worker').map(read).join('\n');
  for (const key of code.match(/(?<=')noderoll\.dev\/[\w-]+/g)) yield `mark ${key}`;
}

function* metrics({ exported }) {
  const registries = [exported('worker', 'counters'), exported('worker', 'gaugesOf')({}, true, 0)];
  for (const { name, type, labelNames } of registries.flatMap((registry) => registry.getMetricsAsArray())) {
    yield `metric ${name} ${type}`;
    for (const label of labelNames) yield `metric ${name} {${label}}`;
  }
}

function* namesOf(build) {
  for (const part of [commandLine, settings, shippedFiles, temporalNames, marks, metrics]) yield* part(build);
  for (const name of Object.keys(build.load('client/index.ts'))) yield `value ${name}`;
}

module.exports = { namesOf };
