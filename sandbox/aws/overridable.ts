import type { Undo } from './types';

/** Values that a test can override for the whole account, or for one group or load balancer. Later overrides win. */
export class Overridable<Values extends object> {
  private readonly overrides = new Set<{ values: Partial<Values>; scope: string | undefined }>();

  constructor(private readonly defaults: Values) {}

  override(values: Partial<Values>, scope?: string): Undo {
    const given = Object.entries(values).filter(([, value]) => value !== undefined);
    const override = { values: Object.fromEntries(given) as Partial<Values>, scope };
    this.overrides.add(override);
    return () => void this.overrides.delete(override);
  }

  get<Name extends keyof Values>(name: Name, scope?: string): Values[Name] {
    const found = [...this.overrides].findLast((each) => name in each.values && (each.scope ?? scope) === scope);
    return found?.values[name] ?? this.defaults[name];
  }

  /** Every value that the name has in some scope. */
  everywhere<Name extends keyof Values>(name: Name): Values[Name][] {
    return [undefined, ...[...this.overrides].map(({ scope }) => scope)].map((scope) => this.get(name, scope));
  }
}
