/** A check that can never pass as it and the worker are set up. Trying again cannot help. */
export class CheckRefused extends Error {
  override readonly name = 'CheckRefused';
}
