// The library's types, field by field. `--json` prints values of these types, so they are its fields too.
const ts = require('typescript');

/** Types that the library does not export, and that a command prints under `--json`. */
const PRINTED = [
  { command: 'demo', folder: 'cli', type: 'Verdict' },
  { command: 'enroll', folder: 'worker', type: 'Change' },
];
const WRAPPERS = ['Array', 'ReadonlyArray', 'Promise', 'AsyncGenerator'];

/** `named` are the exports that are described once, and elsewhere only referred to. Default: all of them. */
function* typesOf(build, named) {
  const printed = PRINTED.map((each) => ({
    ...each,
    file: build.built(build.sourceOf(each.folder, each.type), '.d.ts'),
  }));
  const library = build.built('client/index.ts', '.d.ts');
  const options = { strict: true, module: ts.ModuleKind.Node20, lib: ['lib.es2023.d.ts'], types: [] };
  // Other packages' types are slow to read and not ours to keep, so they stay mere names. Manifests are typed by zod.
  const fileExists = (path) => !/\/node_modules\/(?!zod\/)/.test(path) && ts.sys.fileExists(path);
  const host = { ...ts.createCompilerHost(options), fileExists };
  const program = ts.createProgram([library, ...printed.map(({ file }) => file)], options, host);
  const checker = program.getTypeChecker();

  function exportsOf(file) {
    return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map((alias) => {
      const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
      const isType = symbol.flags & ts.SymbolFlags.Type;
      return {
        name: alias.name,
        type: isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol),
      };
    });
  }
  const exports = exportsOf(library);
  const described = exports.filter(({ name }) => named?.includes(name) ?? true);
  // In a comparison a parameter may have become wider than the type that the snapshot names, and anything else narrower.
  function fits(type, former, path) {
    if (!named) return type === former;
    return /\(\d/.test(path) ? checker.isTypeAssignableTo(former, type) : checker.isTypeAssignableTo(type, former);
  }
  const isBuiltIn = ({ declarations = [] }) =>
    declarations.some((each) => program.isSourceFileDefaultLibrary(each.getSourceFile()));
  const isPrivate = ({ valueDeclaration }) =>
    valueDeclaration && ts.getCombinedModifierFlags(valueDeclaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;

  function* describe(type, path, within = []) {
    const inner = (part, suffix) => describe(part, path + suffix, [...within, type]);
    if (type.flags & ts.TypeFlags.Undefined || within.includes(type)) return;
    if (type.isUnion()) {
      for (const variant of type.types) yield* inner(variant, '');
    } else if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) {
      yield `${path}: ${checker.typeToString(type)}`;
    } else if (within.length > 0 && described.some((each) => each.type === type)) {
      for (const each of described) if (fits(type, each.type, path)) yield `${path}: ${each.name}`;
    } else if (WRAPPERS.includes(type.symbol?.name) || checker.isTupleType(type)) {
      yield* inner(checker.getTypeArguments(type)[0], type.symbol?.name === 'Promise' ? '' : '[]');
    } else if (type.symbol?.flags & ts.SymbolFlags.Interface && isBuiltIn(type.symbol)) {
      yield `${path}: ${type.symbol.name}`;
    } else {
      for (const signature of type.getCallSignatures()) {
        for (const [at, parameter] of signature.parameters.entries()) {
          yield* inner(checker.getTypeOfSymbol(parameter), `(${at})`);
        }
        yield* inner(signature.getReturnType(), '()');
      }
      for (const index of checker.getIndexInfosOfType(type)) yield* inner(index.type, '.*');
      for (const field of type.getProperties().filter((each) => !isPrivate(each) && !isBuiltIn(each))) {
        yield* inner(checker.getTypeOfSymbol(field), `.${field.name}`);
      }
    }
  }

  for (const { name, type } of exports) {
    yield `export ${name}`;
    yield* describe(type, `type ${name}`);
  }
  for (const { command, file, type } of printed) {
    yield* describe(exportsOf(file).find(({ name }) => name === type).type, `json ${command} ${type}`);
  }
  yield* envelopesOf(build);
}

/** The fields of objects that a command puts together on the spot, as in `out.json({ found })`. */
function* envelopesOf({ read, sourcesIn }) {
  function* fieldsOf({ properties = [] }, path) {
    for (const { name, initializer = {} } of properties.filter((each) => each.name)) {
      yield `${path}.${name.text}`;
      yield* fieldsOf(initializer, `${path}.${name.text}`);
    }
  }
  const found = [];
  function visit(node) {
    if (ts.isCallExpression(node) && node.expression.name?.text === 'json') {
      found.push(...fieldsOf(node.arguments[0], 'json '));
    }
    ts.forEachChild(node, visit);
  }
  for (const source of sourcesIn('cli')) visit(ts.createSourceFile(source, read(source), ts.ScriptTarget.Latest));
  yield* found;
}

module.exports = { typesOf };
