/** An error that no retry can mend. Its message names the cause and the mend. */
export class Refusal extends Error {
  override name = 'Refusal';
}
