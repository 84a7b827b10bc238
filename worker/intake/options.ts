export const INTAKE_OPTIONS = {};
