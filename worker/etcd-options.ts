export const ETCD_OPTIONS = {};
