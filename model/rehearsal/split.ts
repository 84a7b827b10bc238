import { readDocuments } from '../input/documents';
import { InputError } from '../input/errors';
import { isMapping } from '../runtime/mapping';

/** An item of one of a document's top-level lists, which is parsed only when it is asked for. */
export interface Entry {
  /** The name of the list. */
  list: string;
  /** Unset in JSON. */
  line?: number;
  /** Its `kind` and `status.phase`, as far as they can be told without parsing it. */
  kind?: string;
  phase?: string;
  read(): unknown;
}

export interface SplitDocument {
  /** Everything but the entries. */
  head: unknown;
  entries: Entry[];
}

/**
 * Takes apart a file whose documents hold long lists under these top-level keys. A YAML parser needs about fifty times
 * a document's size in memory, so each item is parsed by itself, under the limits of any other input.
 */
export function splitDocuments(text: string, source: string, lists: readonly string[]): SplitDocument[] {
  const json = /^\s*\{/.test(text) ? parseJson(text) : undefined;
  if (json) return [withoutLists(json, lists)];
  return piecesOf(text, lists).flatMap(({ head, items }) => {
    const parse = (lines: string[], line: number) => parseAt(lines.join('\n'), source, line);
    const [parsed] = parse(head.lines, head.line);
    if (parsed === undefined) return [];
    const document = withoutLists(parsed, lists);
    const entries = items.map(({ list, line, lines, indent }): Entry => {
      const valueOf = (field: RegExp) => lines.find((each) => field.test(each.slice(indent)))?.split(': ')[1];
      const [kind, phase] = [valueOf(/^[ -] kind: \w+$/), valueOf(/^ {4}phase: \w+$/)];
      return { list, line, kind, phase, read: () => parse(lines, line).flat()[0] };
    });
    return { head: document.head, entries: [...document.entries, ...entries] };
  });
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // It may be YAML, whose reader also says where a fault is.
    return undefined;
  }
}

function parseAt(text: string, source: string, firstLine: number): unknown[] {
  try {
    return readDocuments(text, source).map(({ value, problems }) => {
      if (problems.length > 0) throw new InputError(problems);
      return value;
    });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      error.problems.map(({ message, line = 1 }) => ({ message, line: line + firstLine - 1 })),
      source,
    );
  }
}

/** For lists that were parsed with their document: JSON, and YAML's flow style. */
function withoutLists(value: unknown, lists: readonly string[]): SplitDocument {
  if (!isMapping(value)) return { head: value, entries: [] };
  const isList = ([key, items]: [string, unknown]) => lists.includes(key) && (items === null || Array.isArray(items));
  const fields = Object.entries(value);
  return {
    head: Object.fromEntries(fields.filter((field) => !isList(field))),
    entries: fields
      .filter(isList)
      .flatMap(([list, items]) => ((items ?? []) as unknown[]).map((item) => ({ list, read: () => item }))),
  };
}

interface Piece {
  line: number;
  lines: string[];
}

interface Pieces {
  head: Piece;
  items: (Piece & { list: string; indent: number })[];
}

/** Goes by indentation alone. A top-level key that comes again starts a document, as when `>>` has joined two files. */
function piecesOf(text: string, lists: readonly string[]): Pieces[] {
  const documents: Pieces[] = [];
  let keys = new Set<string>();
  let current: Pieces | undefined;
  let list: string | undefined;
  let item: Pieces['items'][number] | undefined;
  for (const [at, line] of text.split('\n').entries()) {
    const key = /^([A-Za-z]\w*):(\s|$)/.exec(line)?.[1];
    if (!current || /^---(\s|$)/.test(line) || (key !== undefined && keys.has(key))) {
      documents.push((current = { head: { line: at + 1, lines: [] }, items: [] }));
      [keys, list, item] = [new Set(), undefined, undefined];
    }
    if (key !== undefined) {
      keys.add(key);
      [list, item] = [lists.includes(key) ? key : undefined, undefined];
    }
    const indent = list === undefined ? undefined : /^( *)-( |$)/.exec(line)?.[1]?.length;
    if (list !== undefined && indent !== undefined && indent === (item?.indent ?? indent))
      current.items.push((item = { list, indent, line: at + 1, lines: [] }));
    (item ?? current.head).lines.push(line);
  }
  return documents;
}
