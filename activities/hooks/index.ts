export const hookWork = {};
