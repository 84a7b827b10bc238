import { awaitEtcdWhole, enterEtcdGate } from './gate';

export const etcdWork = { enterEtcdGate, awaitEtcdWhole };
