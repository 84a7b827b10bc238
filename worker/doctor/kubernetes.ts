import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import type { Transport } from '../../activities/clients/kubernetes/transport';
import type { Check } from '../../model/doctor/checks';
import { type Feature, FEATURES, KUBERNETES_RULES, type KubernetesRule } from '../../model/doctor/permissions';
import { count } from '../../model/runtime/text';

/** How bad it is to lack a feature's permissions; `undefined` if this worker does not use the feature. */
export type SeverityOf = (feature: Feature) => 'fault' | 'warning' | undefined;

/** Asks the API server what the worker may do. A review is not stored, and anybody may ask for their own. */
export async function checkRbac(api: Transport, severityOf: SeverityOf): Promise<Check[]> {
  const rules = KUBERNETES_RULES.filter(({ feature }) => severityOf(feature));
  const checks = await Promise.all(
    rules.map(async (rule): Promise<Check[]> => {
      const allowed = await Promise.all(rule.verbs.map((verb) => may(api, verb, rule)));
      const verbs = rule.verbs.filter((_, at) => !allowed[at]);
      const { group, resource, namespace, feature } = rule;
      if (verbs.length === 0) return [];
      const role = namespace ? `Role in namespace ${namespace}` : 'ClusterRole';
      const wanted = `{apiGroups: ["${group}"], resources: [${resource}], verbs: [${verbs.join(', ')}]}`;
      return [
        {
          area: 'Kubernetes',
          result: severityOf(feature) ?? 'warning',
          message: `The worker may not ${verbs.join(', ')} ${resource}${group && ` in ${group}`}, needed for ${FEATURES[feature]}`,
          mend: `Add to its ${role}: ${wanted}`,
        },
      ];
    }),
  );
  const message = `The worker has all ${count(rules.flatMap(({ verbs }) => verbs).length, 'permission')}`;
  return checks.flat().length > 0 ? checks.flat() : [{ area: 'Kubernetes', result: 'ok', message }];
}

export async function may(
  api: Transport,
  verb: string,
  { group, namespace, ...rule }: KubernetesRule,
): Promise<boolean> {
  const [resource, subresource] = rule.resource.split('/');
  const { status } = await api.send<V1SelfSubjectAccessReview>(
    'POST',
    '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    { spec: { resourceAttributes: { group, resource, subresource, verb, namespace } } },
  );
  return status?.allowed ?? false;
}
