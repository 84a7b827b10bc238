import { isLive } from '../../../model/clients/aws';

export const GROUP = 'workers';

/** An instance, with its Node and its one pod. A test changes the first five fields to put something in the way. */
export class Node {
  /** A budget refuses the pod's eviction. */
  blocked = false;
  /** Its pre-termination checks pass. */
  checksPass = true;
  /** Its connections end once it is deregistered. */
  connectionsEnd = true;
  hostsEtcd = false;
  /** These never come back elsewhere. */
  workloads = [];
  /** Its load balancer gets answers only while its pod runs. */
  servesOwnPods = false;

  ready = true;
  /** As its group has it. */
  state = 'InService';
  /** The Node object exists. */
  exists = true;
  cordoned = false;
  /** Set while a retirement's mark is on the Node. */
  mark?: { epoch: string; cordoned: boolean };
  tainted = false;
  shielded = false;
  balancer: 'serving' | 'draining' | 'drained' = 'serving';
  /** It ends as soon as it is told to, which `stopped` records. */
  pod: { graceMs: number; stopped?: { at: number; by: 'eviction' | 'deletion' } } = { graceMs: 1000 };

  readonly instanceId: string;
  readonly name: string;
  readonly zone = 'us-east-1a';
  readonly group = GROUP;

  constructor(serial: number) {
    this.instanceId = `i-${String(serial).padStart(8, '0')}`;
    this.name = `node-${serial}`;
  }

  get ref() {
    return { instanceId: this.instanceId, nodeName: this.name, group: GROUP };
  }

  get gone() {
    return this.state === 'Terminated';
  }
}

/** A cluster of one Auto Scaling group, in memory. */
export class Cluster {
  /** Every node that there has been, oldest first. */
  readonly nodes: Node[] = [];
  desired = 0;
  /** A cycle's tags are on the group. */
  claimed = false;
  etcdHealthy = true;
  template = 'workers version 1';
  /** What Prometheus gives for each query. For any other it has no data. */
  readonly metrics: Record<string, number> = {};
  queries = 0;
  /** What a test wants of the nodes that are launched from now on. */
  launchesWith: Partial<Node> = {};

  constructor(size: number) {
    this.resize(size);
  }

  get live() {
    return this.nodes.filter(isLive);
  }

  node(instanceId: string) {
    return this.nodes.find((node) => node.instanceId === instanceId);
  }

  /** The group launches what it lacks at once. */
  resize(by: number) {
    this.desired += by;
    while (this.live.length < this.desired) {
      this.nodes.push(Object.assign(new Node(this.nodes.length + 1), this.launchesWith));
    }
  }

  /** Takes an instance out of the group's count, or puts it back. */
  move(node: Node, state: string, desiredBy = 0) {
    node.state = state;
    this.resize(desiredBy);
  }

  describeGroup() {
    const members = this.nodes.filter(({ gone, state }) => !gone && state !== 'Detached');
    return {
      ...{ name: GROUP, min: 0, max: 100, desired: this.desired, zones: ['us-east-1a'] },
      ...{ sources: [], suspended: [], tags: {}, targetGroups: [], classicBalancers: [] },
      members: members.map(({ instanceId, group, zone, state }) => ({ instanceId, group, zone, state })),
    };
  }

  private nodeView() {
    const nodes = this.nodes
      .filter(({ exists }) => exists)
      .map(({ name, instanceId, ready }) => ({ name, instanceId, ready, labels: {}, annotations: {}, taints: [] }));
    return { all: () => nodes, at: (id) => nodes.filter(({ instanceId }) => instanceId === id) };
  }

  /** The few reads that the real activities make. */
  readonly clients = {
    cluster: {
      pods: { view: async () => ({ at: () => [], all: () => [] }) },
      nodes: { view: async () => this.nodeView() },
      api: { list: async () => ({ items: [] }) },
      nodeOf: async ({ instanceId }) => ({ instanceId, unschedulable: this.node(instanceId).cordoned }),
      editNode: async ({ instanceId }, edit) => {
        this.node(instanceId).cordoned = edit({ annotations: {} }).unschedulable;
      },
      listNodes: async () => this.nodeView().all(),
    },
    sources: {
      whyMissing: () => undefined,
      ask: async (_, { params }) => {
        this.queries += 1;
        const value = this.metrics[params.get('query')];
        const result = value === undefined ? [] : [{ metric: {}, value: [0, String(value)] }];
        return { status: 'success', data: { resultType: 'vector', result } };
      },
    },
    fleet: {
      group: async () => this.describeGroup(),
      findOutline: async () => this.describeGroup(),
      findCurrentGroup: async () => this.describeGroup(),
      member: async (id) => this.describeGroup().members.find(({ instanceId }) => instanceId === id),
      machine: async (id) => ({ instanceId: id, state: this.node(id).gone ? 'terminated' : 'running', tags: {} }),
    },
  };
}
