/** An error that no retry can mend. Its message names the cause and the mend. */
export class Refusal extends Error {
  override name = 'Refusal';
}

/** A refusal that may yet come of a stale read or a server that is starting. It is final only once it is repeated. */
export class Denial extends Refusal {}
