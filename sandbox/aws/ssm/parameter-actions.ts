import { AwsError, refuse } from '../errors';
import { arn } from '../names';
import type { Actions, World } from '../world';

export interface PutParameterRequest {
  Name?: string;
  Value?: string;
  Type?: string;
  DataType?: string;
  Overwrite?: boolean;
}

export const parameterActions = {
  PutParameter(world, { Name, Value, Type = 'String', DataType = 'text', Overwrite }: PutParameterRequest) {
    if (!Name || !Value) throw new AwsError('ValidationException', 'A parameter needs a name and a value.');
    const parameter = world.parameters.get(Name) ?? { type: Type, dataType: DataType, versions: [] };
    if (parameter.versions.length > 0 && !Overwrite) {
      const message =
        'The parameter already exists. To overwrite this value, set the overwrite option in the request to true.';
      throw new AwsError('ParameterAlreadyExists', message);
    }
    world.parameters.set(Name, parameter);
    return { Version: parameter.versions.push({ value: Value, written: new Date() }), Tier: 'Standard' };
  },

  GetParameter(world, { Name = '' }: { Name?: string }) {
    return {
      Parameter:
        readParameter(world, Name) ?? refuse(new AwsError('ParameterNotFound', `Parameter ${Name} not found.`)),
    };
  },

  GetParameters(world, { Names = [] }: { Names?: string[] }) {
    if (Names.length < 1 || Names.length > 10)
      throw new AwsError('ValidationException', 'Names must have between 1 and 10 members.');
    return {
      Parameters: Names.flatMap((name) => readParameter(world, name) ?? []),
      InvalidParameters: Names.filter((name) => !readParameter(world, name)),
    };
  },
} satisfies Actions;

/** Takes `name` for the latest version, or `name:version`. */
export function readParameter(world: World, selector: string) {
  const [name = '', wanted] = selector.split(':');
  const parameter = world.parameters.get(name);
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
    ARN: arn('ssm', world.region, `parameter/${name.replace(/^\//, '')}`),
  };
}
