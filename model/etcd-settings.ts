export interface EtcdSettings {}

export const DEFAULT_ETCD_SETTINGS: EtcdSettings = {};
