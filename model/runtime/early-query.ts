/** How a query fails that has reached a worker before the workflow task whose events it came with. Asked again, it waits for that task. */
export const EARLY_QUERY = 'The query came ahead of a workflow task. Ask again.';
