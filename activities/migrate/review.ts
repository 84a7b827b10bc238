import type { Group } from '../../model/clients/aws';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { sizesByZone, whyNotByZone } from '../../model/cycle/zones';
import { templateTaints } from '../../model/migrate/destination';
import { type Sides, sizeAfter } from '../../model/migrate/findings';
import { unique } from '../../model/runtime/lists';
import type { Survey } from '../cycle/survey';

/** What a migration remembers of the groups as it found them. */
export interface SurveyedMigration {
  /** How many instances each of the destination's zones has. */
  sizes: Record<string, number>;
  /** For each source: the minimum that lets all its targets go. */
  floors: Record<string, number>;
}

/** `undefined` unless the request is a migration. */
export function sidesOf({ migration }: CycleRequest, groups: Group[], targets: Selected[]): Sides | undefined {
  const destination = groups.find(({ name }) => name === migration?.to);
  const sources = groups.filter((group) => group !== destination);
  return migration && destination && { sources, destination, targets, ratio: migration.ratio };
}

/** Only the destination launches, and it may have no node yet that shows what is normal for a new one. */
export function asMigration(survey: Survey, { sources, destination, targets }: Sides): Survey {
  const groups = survey.groups.map((group) =>
    group.ledger.group === destination.name
      ? {
          ...group,
          lastingTaints: unique([
            ...survey.groups.flatMap(({ lastingTaints }) => lastingTaints),
            ...templateTaints(destination).map(({ key }) => key),
          ]),
          failingDaemonSets: unique(survey.groups.flatMap(({ failingDaemonSets = [] }) => failingDaemonSets)),
          zonal: whyNotByZone(destination, []) ? undefined : {},
        }
      : { ...group, launches: undefined, hasWarmPool: false },
  );
  const floors = Object.fromEntries(sources.map((group) => [group.name, sizeAfter(group, targets).min]));
  return { ...survey, groups, migration: { sizes: sizesByZone(destination), floors } };
}
