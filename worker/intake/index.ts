import type { ServiceContext } from '../service';

export async function runIntake(_context: ServiceContext): Promise<void> {}
