/** AWS gives one error code for all of these, and tells them apart in its message alone. */
export interface AwsDenial {
  /** `role`: the worker got no credentials at all. `template`: the call is allowed, but not the group's launch template. */
  of: 'role' | 'template' | 'action';
  message: string;
  mend: string;
}

export const isDenialCode = (name: string) => /^(AccessDenied|UnauthorizedOperation)/.test(name);

/** `action` is the call that was made, as IAM writes it, and `words` are AWS' own. */
export function readDenial(action: string, words: string): AwsDenial {
  const named = /not authorized to perform:? ([\w-]+:\w+)/i.exec(words)?.[1] ?? action;
  if (named.startsWith('sts:AssumeRole')) {
    return {
      of: 'role',
      message: `AWS does not let noderoll assume its IAM role: ${words}`,
      mend: "Correct the role's trust policy. With IRSA, it must name the cluster's OIDC provider, and the worker's namespace and service account",
    };
  }
  if (/not authorized to use launch template/i.test(words)) {
    return {
      of: 'template',
      message: `AWS denied ${action}: ${words}`,
      mend: "Allow ec2:RunInstances, and iam:PassRole on the nodes' role, as in docs/security.md. Or raise the group's maximum yourself",
    };
  }
  const message = named === action ? `AWS denied ${action}` : `AWS denied ${named}, which ${action} needs`;
  return { of: 'action', message, mend: 'Add that permission to the IAM policy' };
}
