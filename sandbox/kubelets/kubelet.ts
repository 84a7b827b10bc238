import type { InstanceView } from '../aws';
import { hasStatus, type Kube } from '../kubernetes/client';
import { paths } from '../kubernetes/objects';
import type { Node } from '../kubernetes/types';
import type { Background } from './background';
import { ignoreIfGone } from './pod-worker';
import { nodeCondition, nodeManifest, type NodeShape, shapedNodeManifest } from './status';
import { readTaint, readUserData, type Bootstrap } from './user-data';

/** One instance's kubelet, as far as its Node is concerned. It lasts through the instance's stops and starts. */
export class Kubelet {
  readonly name: string;
  readonly address: string;
  readonly bootstrap: Bootstrap;
  running = false;
  private frozen = false;
  /** Writes to the Node go one after another, so that a machine that stops while registering ends up NotReady. */
  private writes = Promise.resolve();

  constructor(
    private readonly instance: InstanceView,
    private readonly kube: Kube,
    private readonly background: Background,
    private readonly shape?: NodeShape,
  ) {
    this.bootstrap = readUserData(instance.userData);
    this.name = shape?.name ?? this.bootstrap.nodeName?.replace('{id}', instance.id) ?? instance.privateDnsName;
    this.address = instance.privateIp;
  }

  get responsive(): boolean {
    return this.running && !this.frozen;
  }

  /** Like a real kubelet, it registers only when it starts, and leaves the labels, taints and cordon of a Node it finds. */
  async start(): Promise<void> {
    this.running = true;
    this.frozen = false;
    const { labels, taints, untaintMs = Infinity } = this.bootstrap;
    const fallback = this.instance.group && Object.keys(labels).length === 0 ? { role: this.instance.group } : labels;
    await this.write('register', async () => {
      try {
        const manifest = this.shape
          ? shapedNodeManifest(this.shape, this.instance)
          : nodeManifest(this.name, this.instance, fallback, taints.map(readTaint));
        await this.kube.create(paths.nodes, manifest);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        await this.reportCondition();
      }
    });
    this.background.after(untaintMs, () => void this.removeStartupTaints());
  }

  stop(): Promise<void> {
    this.running = false;
    return this.write('report on', () => this.reportCondition());
  }

  setFrozen(frozen: boolean): Promise<void> {
    this.frozen = frozen;
    return this.write('report on', () => this.reportCondition());
  }

  removeStartupTaints(): Promise<void> {
    const keys = this.bootstrap.taints.map((taint) => readTaint(taint).key);
    return this.write('untaint', async () => {
      for (;;) {
        const { metadata, spec } = await this.kube.get<Node>(paths.node(this.name));
        const taints = spec.taints?.filter(({ key }) => !keys.includes(key));
        try {
          // The list is replaced whole, so the version guards against losing a taint that was added meanwhile.
          const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { taints } };
          return await this.kube.patch(paths.node(this.name), patch);
        } catch (error) {
          if (!hasStatus(error, 409)) throw error;
        }
      }
    });
  }

  private async reportCondition(): Promise<void> {
    const status = { conditions: [nodeCondition(this.responsive)] };
    await this.kube.patch(`${paths.node(this.name)}/status`, { status }, 'strategic');
  }

  private write(verb: string, attempt: () => Promise<unknown>): Promise<void> {
    const what = `${verb} node ${this.name}`;
    this.writes = this.writes.then(() => this.background.persist(what, () => attempt().catch(ignoreIfGone)));
    return this.writes;
  }
}
