import type { V1OwnerReference } from '@kubernetes/client-node';
import { Informer, type View } from '../../activities/clients/kubernetes/informer';
import { failedWith, type Transport } from '../../activities/clients/kubernetes/transport';
import { Refusal } from '../../activities/runtime/refusal';

export interface Resource<Status> {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    annotations?: Record<string, string>;
    finalizers?: string[];
    ownerReferences?: V1OwnerReference[];
    creationTimestamp: string;
    deletionTimestamp?: string;
  };
  spec?: Record<string, unknown>;
  status?: Status;
}

/** One kind of custom resource, whose definition may be absent, or come and go. */
export class Collection<Status> {
  private informer?: Informer<Resource<Status>, Resource<Status>>;
  private nextLook = 0;
  /** Why the last look found nothing to watch. */
  absence?: string;

  constructor(
    private readonly api: Transport,
    readonly apiVersion: string,
    private readonly plural: string,
    private readonly options: { lookEveryMs: number; statusSubresource: boolean },
  ) {}

  /** Finds objects by their owner's UID. `undefined` while the kind is not installed, or may not be listed. */
  async view(): Promise<View<Resource<Status>> | undefined> {
    if (!this.informer && Date.now() < this.nextLook) return undefined;
    this.informer ??= new Informer(this.api, {
      path: `/apis/${this.apiVersion}/${this.plural}`,
      convert: (resource: Resource<Status>) => resource,
      keys: ({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? [],
      onChange: () => undefined,
    });
    try {
      const view = await this.informer.view();
      this.absence = undefined;
      return view;
    } catch (error) {
      if (!(error instanceof Refusal) && !failedWith(error, 403, 404)) throw error;
      this.close();
      this.absence = error instanceof Refusal ? error.message : 'Its definition is not installed';
      this.nextLook = Date.now() + this.options.lookEveryMs;
      return undefined;
    }
  }

  /** Whether the API server still has exactly this version. A watched copy may be behind. */
  async isCurrent(resource: Resource<Status>): Promise<boolean> {
    return (await this.read(resource))?.metadata.resourceVersion === resource.metadata.resourceVersion;
  }

  /** What the API server has under that name now. */
  read(resource: Resource<Status>): Promise<Resource<Status> | undefined> {
    return this.api.find<Resource<Status>>(this.pathOf(resource));
  }

  async create(namespace: string | undefined, resource: object): Promise<void> {
    await this.api.send('POST', this.pathIn(namespace), { apiVersion: this.apiVersion, ...resource });
  }

  // Every write names the version that it was worked out from, so a worker with a stale copy cannot undo a newer write.

  setMetadata(resource: Resource<Status>, metadata: object): Promise<Resource<Status>> {
    const { resourceVersion } = resource.metadata;
    return this.api.send('PATCH', this.pathOf(resource), { metadata: { ...metadata, resourceVersion } });
  }

  setStatus(resource: Resource<Status>, status: Status): Promise<Resource<Status>> {
    const removed = Object.fromEntries(Object.keys(resource.status ?? {}).map((key) => [key, null]));
    return this.api.send('PATCH', this.pathOf(resource) + (this.options.statusSubresource ? '/status' : ''), {
      metadata: { resourceVersion: resource.metadata.resourceVersion },
      status: { ...removed, ...status },
    });
  }

  async delete(resource: Resource<Status>): Promise<void> {
    const { uid, resourceVersion } = resource.metadata;
    await this.api.send('DELETE', this.pathOf(resource), { preconditions: { uid, resourceVersion } });
  }

  close(): void {
    this.informer?.close();
    this.informer = undefined;
  }

  private pathIn(namespace: string | undefined): string {
    return `/apis/${this.apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${this.plural}`;
  }

  private pathOf({ metadata }: Resource<Status>): string {
    return `${this.pathIn(metadata.namespace)}/${metadata.name}`;
  }
}

/** Another worker or a person got there first. The next pass works from what they wrote. */
export const wasOvertaken = (error: unknown) => failedWith(error, 404, 409);
