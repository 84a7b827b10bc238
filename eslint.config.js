const js = require('@eslint/js');
const { importX, createNodeResolver } = require('eslint-plugin-import-x');
const globals = require('globals');
const ts = require('typescript-eslint');

const folders = [
  'model',
  'workflows',
  'activities',
  'client',
  'worker',
  'sandbox',
  'cli',
  'bench',
  'chaos',
  'conformance',
];

/** Confines a folder to the folders that it may import. `typesOnly` ones may be imported for their types alone. */
function layer(folder, { uses = [], typesOnly = [], also = [] }) {
  const forbidden = folders.filter((name) => ![folder, ...uses, ...typesOnly].includes(name));
  // One rule for each depth, so that `../activities` inside workflows/cycle/ is not taken for the top-level folder.
  return [1, 2, 3, 4].map((depth) => {
    const within = (names) => `^(\\.\\./){${depth}}(${names.join('|')})(/|$)`;
    const patterns = [{ regex: within(forbidden), message: `${folder}/ may not import it.` }, ...also];
    if (typesOnly.length > 0) {
      const message = `${folder}/ may import only its types.`;
      patterns.push({ regex: within(typesOnly), allowTypeImports: true, message });
    }
    const files = [`${folder}/${'*/'.repeat(depth - 1)}*.ts`];
    return { files, rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
  });
}

const noSchemas = {
  regex: '^zod$|/model/input/',
  allowTypeImports: true,
  message: 'Schemas stay out of the workflow bundle: validate in the client or in an activity.',
};
const onlyMessages = {
  regex: '^(\\.\\./)+workflows/(?!messages$)',
  allowTypeImports: true,
  message: 'The client takes types and message definitions from workflows/, and no workflow code.',
};

module.exports = ts.config(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: folders.map((folder) => `${folder}/**/*.ts`),
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] },
      'import-x/resolver-next': [
        createNodeResolver({ extensions: ['.ts', '.js'], extensionAlias: { '.js': ['.ts'] } }),
      ],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      '@typescript-eslint/consistent-type-imports': ['error', { fixStyle: 'inline-type-imports' }],
      '@typescript-eslint/no-import-type-side-effects': 'error',
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      // The Kubernetes client declares its plain data as classes.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  layer('model', {}),
  layer('workflows', { uses: ['model'], typesOnly: ['activities'], also: [noSchemas] }),
  layer('activities', { uses: ['model'] }),
  layer('client', { uses: ['model', 'workflows'], also: [onlyMessages] }),
  layer('worker', { uses: ['model', 'workflows', 'activities', 'client'] }),
  layer('sandbox', {}),
  // The CLI reaches worker/ and sandbox/ through import(), so that other commands start quickly.
  layer('cli', { uses: ['client'], typesOnly: ['worker', 'sandbox'] }),
  { files: ['test/**/*.ts'], extends: [ts.configs.recommended], languageOptions: { globals: globals.jest } },
);
