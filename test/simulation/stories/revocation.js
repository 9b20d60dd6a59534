// The nodes' `sync` follows the revocation list, while somebody with a certificate edits it.
import { encode } from '../../../src/store/codec.ts';
import { REVOCATIONS_KEY, SERIALS } from '../../../src/store/keys.ts';
import { callDirectly } from './trouble.js';

export function askForList(world) {
  const run = async ({ components }) => ({
    revoked: (await components.revocations.current.get())?.certificates,
  });
  return world.fleet.ask({ kind: 'sync', by: 'a sync', run });
}

/** Moves every holder to the list, as if all the members had been removed. */
export function revokeEveryone(world) {
  const { keys } = world.cluster.log.latest;
  const entries = keys.under(SERIALS);
  if (entries.length === 0) return null;
  const holders = entries.map(({ value }) => ({ ...JSON.parse(value), revokedAt: world.now }));
  const writes = [
    { put: REVOCATIONS_KEY, value: encode({ holders }) },
    ...entries.map(({ key }) => ({ delete: key })),
  ];
  world.note('edited lists', 'somebody revokes every member');
  return callDirectly(world, 'transact', { expect: [], writes });
}

export async function followList(world) {
  for (let round = 0; round < 6; round++) {
    if (world.random.chance(0.2)) await revokeEveryone(world);
    await askForList(world);
    await world.sleep(100, 2000);
  }
}
