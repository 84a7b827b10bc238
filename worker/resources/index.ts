import type { ServiceContext } from '../service';

export async function serveResources(_context: ServiceContext): Promise<void> {}
