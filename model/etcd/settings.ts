import { MINUTE } from '../runtime/duration';

export interface EtcdSettings {
  /** The fewest control-plane nodes to expect, whatever their groups' desired capacity says. */
  controlPlaneNodes: number;
  /** The client URL of each etcd on the control-plane nodes, by its name. `{{ .NodeIP }}` stands for the node. */
  etcdEndpoints: Record<string, string>;
  /** Names of environment variables, whose values are PEM text. */
  etcdCaVariable: string | undefined;
  etcdCrtVariable: string | undefined;
  etcdKeyVariable: string | undefined;
  /** The name that the members' certificates bear, where they lack both their node's address and 127.0.0.1. */
  etcdServerName: string | undefined;
  etcdSnapshotTimeoutMs: number;
  /** How long a member may take to be healthy again, once its node has gone. */
  etcdRejoinTimeoutMs: number;
}

export const DEFAULT_ETCD_SETTINGS: EtcdSettings = {
  controlPlaneNodes: 1,
  etcdEndpoints: {},
  etcdCaVariable: undefined,
  etcdCrtVariable: undefined,
  etcdKeyVariable: undefined,
  etcdServerName: undefined,
  etcdSnapshotTimeoutMs: 10 * MINUTE,
  etcdRejoinTimeoutMs: 20 * MINUTE,
};
