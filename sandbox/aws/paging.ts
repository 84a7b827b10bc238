import { AwsError } from './errors';

/** One page of `all`, and the token for the next if there is more. */
export function page<T>(
  all: readonly T[],
  size: number,
  token: string | undefined,
  badTokenCode = 'InvalidNextToken',
): [items: T[], next: string | undefined] {
  const offset = token ? /^offset:(\d+)$/.exec(Buffer.from(token, 'base64url').toString())?.[1] : '0';
  if (offset === undefined) throw new AwsError(badTokenCode, `The token '${token ?? ''}' is invalid.`);
  const end = Number(offset) + size;
  return [
    all.slice(Number(offset), end),
    end < all.length ? Buffer.from(`offset:${end}`).toString('base64url') : undefined,
  ];
}
