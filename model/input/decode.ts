import { InputError } from './errors';
import { LIMITS } from './limits';

/** Gives the text of a file in UTF-8 or UTF-16, with plain line feeds and without byte-order marks. */
export function decode(input: Uint8Array | string, source: string, limit: number = LIMITS.bytes): string {
  const refusal = (message: string, line?: number) => new InputError([{ message, ...(line && { line }) }], source);
  if (input.length > limit) throw refusal(`is larger than ${limit / 2 ** 20} MiB; split it`);

  const decoded = typeof input === 'string' ? input : new TextDecoder(encodingOf(input)).decode(input);
  // Files that were joined with cat have a mark at the start of each part.
  const text = decoded.replace(/\r{0,2}\n|\r/g, '\n').replace(/^\uFEFF+/gm, '');
  const lineAt = (offset: number) => text.slice(0, offset).split('\n').length;

  if (text.includes('\0')) throw refusal('is not text in UTF-8 or UTF-16; save it as UTF-8');
  // A comment in a legacy code page does no harm. Anywhere else a guess could change a name or a pattern.
  const garbled = /^[^#\n\uFFFD]*\uFFFD/m.exec(text);
  if (garbled) throw refusal('has a character that is not valid UTF-8; save the file as UTF-8', lineAt(garbled.index));
  const pasted = /^[ -]*(\w+:)?\u00A0/m.exec(text);
  if (pasted) throw refusal('has no-break spaces; replace them with plain ones', lineAt(pasted.index));
  return text;
}

/** A manifest starts with an ASCII character, so UTF-16 shows itself also without a mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
