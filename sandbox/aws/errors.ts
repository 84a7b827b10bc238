/** A refusal, with AWS's code. It is also what `call()` rejects with. */
export class AwsError extends Error {
  override readonly name: string;

  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
    this.name = code;
  }
}

export function invalid(message: string): AwsError {
  return new AwsError('ValidationError', message);
}

/** The wording that the Query services share for input that breaks the API's model. */
export function violation(field: string, value: string | number | null, constraint: string): AwsError {
  const shown = value === null ? 'null' : `'${value}'`;
  return invalid(
    `1 validation error detected: Value ${shown} at '${field}' failed to satisfy constraint: Member must ${constraint}`,
  );
}

export function required<T>(value: T | undefined, field: string): T {
  if (value === undefined) throw violation(field, null, 'not be null');
  return value;
}

export function inRange(value: number, field: string, min: number, max: number): number {
  if (!(value >= min)) throw violation(field, value, `have value greater than or equal to ${min}`);
  if (value > max) throw violation(field, value, `have value less than or equal to ${max}`);
  return value;
}

export function noLongerThan<T extends string | string[]>(value: T, field: string, max: number): T {
  if (value.length <= max) return value;
  const shown = typeof value === 'string' ? value : `[${value.join(', ')}]`;
  throw violation(field, shown, `have length less than or equal to ${max}`);
}

/** For use after `??`, where a `throw` statement cannot stand. */
export function refuse(error: Error): never {
  throw error;
}
