import { stripVTControlCharacters } from 'node:util';

/** Makes text from the cluster or a user safe for a terminal: one line, no escapes, nothing that reorders it. */
export function clean(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\t\n\r\p{Zl}\p{Zp}]+/gu, ' ')
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, '');
}

const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/u;

function cellsOf(character: string): number {
  if (/\p{Mark}/u.test(character)) return 0;
  return WIDE.test(character) ? 2 : 1;
}

/** How many columns of a terminal the text takes. */
export function widthOf(text: string): number {
  let width = 0;
  for (const character of stripVTControlCharacters(text)) width += cellsOf(character);
  return width;
}

/** The longest start of `text` that fits, and at least one character. */
export function startOf(text: string, width: number): string {
  let start = '';
  let used = 0;
  for (const character of text) {
    used += cellsOf(character);
    if (used > width && start !== '') break;
    start += character;
  }
  return start;
}

export const pad = (text: string, width: number) => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** Drops the domain of an EC2 host name. Every command takes a node's name with or without it. */
export const shortName = (node: string) => node.replace(/^(ip(?:-\d+){4}|i-[0-9a-f]+)\..*$/, '$1');

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** JSON leaves DEL and the C1 controls as they are, and terminals act on them. */
export function toJson(value: unknown, indent = 0): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escape);
}
