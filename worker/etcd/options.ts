import { endpointFault } from '../../model/checks/endpoint';
import { DEFAULT_ETCD_SETTINGS as DEFAULTS } from '../../model/etcd/settings';
import { duration, list, listOfItems, number, type Option, spelt, text } from '../option-kinds';

const ENDPOINT = /^([\w.-]+)=(https?:\/\/\{\{\s*\.NodeIP\s*\}\}:\d+)\/?$/;

const endpoints = (help: string): Option<Record<string, string>> => ({
  help,
  expects: 'a list such as main=https://{{ .NodeIP }}:4001',
  default: {},
  spelling: listOfItems('[\\w.-]+=https?://[{][{]\\s*[.]NodeIP\\s*[}][}]:[0-9]+/?'),
  read(value) {
    const entries = (list(help).read(value) ?? []).map((item) => ENDPOINT.exec(item)?.slice(1) ?? []);
    const byName = Object.fromEntries(entries.map(([name = '', url = '']) => [name, url]));
    const isSound = Object.values(byName).every((url) => endpointFault(url) === undefined);
    return isSound && Object.keys(byName).length === entries.length ? byName : undefined;
  },
});

/** Settings are recorded in histories, so these never hold the PEM text itself. */
const variable = (help: string): Option<string | undefined> => ({
  help,
  expects: 'the name of an environment variable',
  default: undefined,
  spelling: spelt('[A-Za-z_]\\w{0,127}', { type: ['string', 'boolean'] }),
  read: (value) => /^[A-Za-z_]\w{0,127}$/.exec(value)?.[0],
});

export const ETCD_OPTIONS = {
  controlPlaneNodes: number(DEFAULTS.controlPlaneNodes, 1, 'The fewest control-plane nodes and etcd members to expect'),
  etcdEndpoints: endpoints('Each etcd on the control-plane nodes, as main=https://{{ .NodeIP }}:4001'),
  etcdCaVariable: variable("The environment variable that holds the authority of those etcds' certificates"),
  etcdCrtVariable: variable('The environment variable that holds a client certificate for them'),
  etcdKeyVariable: variable("The environment variable that holds that certificate's key"),
  etcdServerName: text("The name in the members' certificates. Otherwise their node's address, or 127.0.0.1"),
  etcdSnapshotTimeoutMs: duration(DEFAULTS.etcdSnapshotTimeoutMs, 'How long one attempt at a full snapshot may take'),
  etcdRejoinTimeoutMs: duration(
    DEFAULTS.etcdRejoinTimeoutMs,
    'How long a control plane or an etcd may take to be whole again after a node has gone',
  ),
};
