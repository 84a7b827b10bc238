import { AwsError, refuse } from '../errors';
import { arn } from '../names';
import type { Actions, Account } from '../account';

export interface PutParameterRequest {
  Name?: string;
  Value?: string;
  Type?: string;
  DataType?: string;
  Overwrite?: boolean;
}

export const parameterActions = {
  PutParameter(account, { Name, Value, Type = 'String', DataType = 'text', Overwrite }: PutParameterRequest) {
    if (!Name || !Value) throw new AwsError('ValidationException', 'A parameter needs a name and a value.');
    const parameter = account.parameters.get(Name) ?? { type: Type, dataType: DataType, versions: [] };
    if (parameter.versions.length > 0 && !Overwrite) {
      const message =
        'The parameter already exists. To overwrite this value, set the overwrite option in the request to true.';
      throw new AwsError('ParameterAlreadyExists', message);
    }
    account.parameters.set(Name, parameter);
    return { Version: parameter.versions.push({ value: Value, written: new Date() }), Tier: 'Standard' };
  },

  GetParameter(account, { Name = '' }: { Name?: string }) {
    return {
      Parameter:
        readParameter(account, Name) ?? refuse(new AwsError('ParameterNotFound', `Parameter ${Name} not found.`)),
    };
  },

  GetParameters(account, { Names = [] }: { Names?: string[] }) {
    if (Names.length < 1 || Names.length > 10)
      throw new AwsError('ValidationException', 'Names must have between 1 and 10 members.');
    return {
      Parameters: Names.flatMap((name) => readParameter(account, name) ?? []),
      InvalidParameters: Names.filter((name) => !readParameter(account, name)),
    };
  },
} satisfies Actions;

/** Takes `name` for the latest version, or `name:version`. */
export function readParameter(account: Account, selector: string) {
  const [name = '', wanted] = selector.split(':');
  const parameter = account.parameters.get(name);
  const number = wanted === undefined ? (parameter?.versions.length ?? 0) : Number(wanted);
  const version = parameter?.versions[number - 1];
  if (!parameter || !version) return undefined;
  return {
    Name: name,
    Value: version.value,
    Version: number,
    Type: parameter.type,
    DataType: parameter.dataType,
    LastModifiedDate: version.written.getTime() / 1000,
    ARN: arn('ssm', account.region, `parameter/${name.replace(/^\//, '')}`),
  };
}
