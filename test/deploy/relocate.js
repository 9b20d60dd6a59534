import assert from 'node:assert/strict';

const HOST_PATH = /(?<![\w./])\/(?:etc|opt|run|usr|var)\b/g;

/** Moves a shipped file's paths under `root`, and its addresses from `subnet` to `loopback`. */
export function relocate(text, { root, subnet, loopback }) {
  const moved = text.replaceAll(`${subnet}.`, `${loopback}.`).replace(HOST_PATH, `${root}$&`);
  const addresses = moved.match(/\b\d+\.\d+\.\d+\.\d+\b/g) ?? [];
  assert.deepEqual(
    addresses.filter((address) => !address.startsWith('127.')),
    [],
    'an address is not on loopback',
  );
  return moved;
}
