import type { Context } from '../context';

const OTHERS_SHOWN = 3;

/** The id of the work that a name most likely means. Where there was a choice, it says so on standard error. */
export async function chooseWork({ io: { err }, noderoll }: Context, name: string): Promise<string> {
  const { id, guessed, others } = await noderoll.find(name);
  if (!guessed && others.length === 0) return id;
  const also = others.length > 0 ? ` "${name}" could also mean ${others.slice(0, OTHERS_SHOWN).join(' or ')}` : '';
  err.say(['dim', `Showing ${id}.${also}`]);
  return id;
}
