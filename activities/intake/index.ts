import { awaitLaunch } from './launch';
import { liftMaintenanceCordon, stopMaintenanceWork } from './maintenance';
import { awaitTurn, drainIfPresent } from './replace';

export const intakeWork = { awaitLaunch, awaitTurn, drainIfPresent, stopMaintenanceWork, liftMaintenanceCordon };
