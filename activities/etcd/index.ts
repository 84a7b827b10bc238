export const etcdWork = {};
