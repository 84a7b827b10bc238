import { signal } from '../messages';

export const maintenanceId = (cluster: string, instanceId: string) => `maintenance/${cluster}/${instanceId}`;

/** What is known of one of an instance's scheduled events. One that is cancelled or completed ends at 0. */
export const maintenanceEnds = signal<[{ event: string; at: number }]>('maintenanceEnds');

/** The Node is about to be cordoned for its maintenance, and was not cordoned by anybody else. */
export const cordonedForMaintenance = signal('cordonedForMaintenance');

/** To a retirement: the maintenance is over, and is no longer a cause. */
export const maintenanceOver = signal('maintenanceOver');
