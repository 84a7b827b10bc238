import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { isMapping } from '../runtime/mapping';
import { truncate } from '../runtime/text';
import { InputError, type Path, type Problem, show } from './errors';
import { LIMITS } from './limits';

/** One YAML or JSON document. If it has problems, its value means nothing. */
export interface SourceDocument {
  value: unknown;
  problems: Problem[];
  /** The line of the value at `path` or, if there is none, of the closest value around it. */
  lineOf: (path: Path) => number;
}

const TOO_MANY = `has more than ${LIMITS.values} keys and values, aliases expanded; split it, or use fewer aliases`;

/**
 * Every scalar but null comes back as the text that was written, and the schema says what it is. YAML's own guesses
 * would turn the label value 1.10 into 1.1.
 */
export function readDocuments(text: string, source: string): SourceDocument[] {
  const lines = new LineCounter();
  const lineAt = (offset: number) => lines.linePos(offset).line;
  const refusal = (message: string, offset: number) => new InputError([{ message, line: lineAt(offset) }], source);
  let values = 0;
  const countValues = (amount: number, offset: number) => {
    values += amount;
    if (values > LIMITS.values) throw refusal(TOO_MANY, offset);
    return values;
  };

  const documents: SourceDocument[] = [];
  // The library's check for duplicate keys takes quadratic time; plainValue has its own.
  for (const { contents, errors } of new Composer({ uniqueKeys: false }).compose(
    tokensOf(text, lines, refusal),
    true,
  )) {
    const problems: Problem[] = [];
    const report = (message: string, offset: number) => problems.push({ message, line: lineAt(offset) });
    // Errors after the first are mostly its echoes.
    if (errors[0]) report(syntaxMessage(errors[0], text), errors[0].pos[0]);
    const value = errors[0] ? null : plainValue(contents, { report, countValues, refusal });
    if (value === null && problems.length === 0) continue;
    documents.push({ value, problems, lineOf: (path) => lineAt(offsetOf(contents, path)) });
  }
  return documents;
}

type Refusal = (message: string, offset: number) => InputError;

/** Parses token by token, so that a limit stops the work as soon as it is passed. */
function* tokensOf(text: string, lines: LineCounter, refusal: Refusal): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    for (const parsed of parser.next(token)) {
      yield parsed;
      // The parser has lost its place, and would make an error of every token that follows.
      if (parsed.type === 'error') return;
    }
    if (parser.stack.length > LIMITS.depth + 2) {
      throw refusal(`is nested more than ${LIMITS.depth} levels deep; a request needs fewer than 10`, parser.offset);
    }
    // An ordinary value takes about four tokens, with its spaces and punctuation.
    if (++tokens > LIMITS.values * 5) throw refusal(TOO_MANY, parser.offset);
  }
  yield* parser.end();
}

function syntaxMessage({ code, message, pos: [offset] }: YAMLError, text: string): string {
  const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1)[0] ?? '';
  if (line.startsWith('```')) return 'is a Markdown code fence; remove the lines with ```';
  if (code === 'TAB_AS_INDENT') return 'is indented with a tab, which YAML forbids; use spaces';
  const mend = line.includes('{{')
    ? 'put quotes around a value that holds {{ }}'
    : 'check indentation, quotes and brackets, and put --- between documents';
  return `is not valid YAML or JSON (${truncate(message.replace(/\p{C}/gu, ' '), 120)}); ${mend}`;
}

interface ReadContext {
  report: (message: string, offset: number) => void;
  /** Counts values against the limit, and gives the total so far. */
  countValues: (amount: number, offset: number) => number;
  refusal: Refusal;
}

function plainValue(root: ParsedNode | null, { report, countValues, refusal }: ReadContext): unknown {
  const anchors = new Map<string, { value: unknown; size: number }>();
  let aliases = 0;

  function read(node: ParsedNode | null): unknown {
    if (!node) return null;
    const [offset] = node.range;
    // Long text counts for more, or aliases of it could fill the memory while they stay few.
    const before = countValues(0, offset);
    countValues(isScalar(node) ? 1 + Math.floor(node.source.length / 100) : 1, offset);
    if (isAlias(node)) {
      if (++aliases > LIMITS.aliases) throw refusal(`has more than ${LIMITS.aliases} aliases; use fewer`, offset);
      const anchor = anchors.get(node.source);
      if (!anchor) report(`the alias ${show(node.source)} has no anchor; define it earlier in this document`, offset);
      countValues(anchor?.size ?? 0, offset);
      return anchor?.value ?? null;
    }
    let value: unknown;
    if (isScalar(node)) value = node.value === null ? null : node.source;
    else value = isMap(node) ? readMapping(node) : node.items.map(read);
    if (node.anchor) anchors.set(node.anchor, { value, size: countValues(0, offset) - before });
    return value;
  }

  function readMapping({ items, range }: YAMLMap.Parsed): unknown {
    const own = new Map<string, unknown>();
    for (const pair of items) {
      const key = read(pair.key);
      const [offset] = pair.key.range;
      if (typeof key !== 'string') report('has a key that is not text; put quotes around a value with {{ }}', offset);
      else if (own.has(key)) report(`${show(key)} is given twice; keep one, or put --- between documents`, offset);
      else own.set(key, read(pair.value));
    }
    const merged = own.has('<<') ? [own.get('<<')].flat() : [];
    if (!merged.every(isMapping)) report('<< merges mappings only; point it at the anchor of a mapping', range[0]);
    own.delete('<<');
    return Object.fromEntries([
      ...merged
        .filter(isMapping)
        .reverse()
        .flatMap(Object.entries<unknown>),
      ...own,
    ]);
  }

  return read(root);
}

const keyIndexes = new WeakMap<YAMLMap.Parsed, Map<string, YAMLMap.Parsed['items'][number]>>();

function pairOf(mapping: YAMLMap.Parsed, key: string) {
  const index =
    keyIndexes.get(mapping) ?? new Map(mapping.items.map((pair) => [isScalar(pair.key) ? pair.key.source : '', pair]));
  keyIndexes.set(mapping, index);
  return index.get(key);
}

function offsetOf(root: ParsedNode | null, path: Path): number {
  let node: ParsedNode | null | undefined = root;
  let offset = root?.range[0] ?? 0;
  for (const step of path) {
    if (isMap(node)) {
      const pair = pairOf(node, String(step));
      offset = pair?.key.range[0] ?? offset;
      node = pair?.value;
    } else if (isSeq(node)) {
      node = node.items[Number(step)];
      offset = node?.range[0] ?? offset;
    } else break;
  }
  return offset;
}
