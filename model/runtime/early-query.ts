/** How a query fails that has reached a worker ahead of the workflow task whose events it came with. */
export const EARLY_QUERY = 'The query came ahead of a workflow task. Ask again.';

/** A header of the query that is then asked again. That one waits for the task, or the workflow has ended and has none. */
export const ASKED_AGAIN = 'noderoll-asked-again';
