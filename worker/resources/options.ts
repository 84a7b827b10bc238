export const RESOURCE_OPTIONS = {};
