import type { GroupView, InstanceView } from '../aws';
import type { KubeObject, Node } from '../kubernetes/types';

/** Something that can be put on an object and taken off again. */
export interface Mark {
  kind: 'taint' | 'label' | 'annotation' | 'tag' | 'suspended process' | 'setting';
  key: string;
  value: string;
}

export function isNoderolls({ key }: Mark): boolean {
  return key.startsWith('noderoll.dev/');
}

export function objectMarks({ metadata }: KubeObject): Mark[] {
  return [...marks('label', metadata.labels), ...marks('annotation', metadata.annotations)];
}

/** Kubernetes' own taints only follow the Node's conditions and its cordon. */
export function nodeMarks(node: Node): Mark[] {
  const taints = (node.spec.taints ?? [])
    .filter(({ key }) => !/^node\.kubernetes\.io\/(not-ready|unreachable|unschedulable)$/.test(key))
    .map(({ key, value = '', effect }): Mark => ({ kind: 'taint', key, value: `${value}:${effect}` }));
  return [...taints, ...objectMarks(node)];
}

export function instanceMarks({ tags, protectedFromScaleIn }: InstanceView): Mark[] {
  const settings = marks('setting', protectedFromScaleIn ? { ProtectedFromScaleIn: 'true' } : {});
  return [...marks('tag', tags).filter(({ key }) => !key.startsWith('aws:')), ...settings];
}

export function groupMarks({ tags, suspendedProcesses }: GroupView): Mark[] {
  const suspended = suspendedProcesses.map((key): Mark => ({ kind: 'suspended process', key, value: '' }));
  return [...marks('tag', tags), ...suspended];
}

/** One phrase for each mark that was added, changed or taken away. Taking away one of noderoll's is never a fault. */
export function differences(before: Mark[], after: Mark[]): { key: string; phrase: string }[] {
  const sameKey = (a: Mark) => (b: Mark) => a.kind === b.kind && a.key === b.key;
  const added = after.filter((mark) => !before.filter(sameKey(mark)).some(({ value }) => value === mark.value));
  const lost = before.filter((mark) => !after.some(sameKey(mark)) && !isNoderolls(mark));
  const describe = (verb: string) => (mark: Mark) => ({
    key: mark.key,
    phrase: `${verb} ${mark.kind} ${mark.key}${/^(:|$)/.test(mark.value) ? '' : '='}${mark.value}`,
  });
  return [...added.map(describe('is left with')), ...lost.map(describe('has lost'))];
}

function marks(kind: Mark['kind'], entries: Record<string, string> = {}): Mark[] {
  return Object.entries(entries).map(([key, value]) => ({ kind, key, value }));
}
