/** What `client issue` and `client renew` share. */

import { isoTime } from '../core/durations.ts';
import type { ClientFolder } from '../node/clients/folder.ts';
import type { Obtained } from '../node/clients/obtain.ts';
import type { Flag } from './command.ts';
import { toSecond } from './output/tables.ts';

export const OUT_FLAG: Flag = {
  syntax: '--out <folder>',
  help: "the client's folder",
  required: true,
};

export const describeObtained = (
  { name, changed, expiresAt, endpoints }: Obtained,
  { dir, paths }: ClientFolder,
): object => ({ name, out: dir, files: paths, expiresAt: isoTime(expiresAt), endpoints, changed });

export const lastsUntil = ({ name, expiresAt }: Obtained): string =>
  `the certificate of the client ${name} lasts until ${toSecond(isoTime(expiresAt))}.`;
