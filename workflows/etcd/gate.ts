import type { Orders } from '../../model/causes';
import type { Retirement } from '../retirement/retirement';

export async function passEtcdGate(_run: Retirement, _orders: Orders): Promise<void> {}
export async function awaitEtcdMembers(_run: Retirement): Promise<void> {}
export async function leaveEtcdGate(_run: Retirement): Promise<void> {}
