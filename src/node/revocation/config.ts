/** The keys of `etcd.yaml` that name the revocation list. etcd does not document them, and every series reads them. */

import type { NodeFolder } from '../node-folder.ts';
import { line, spanOf } from '../yaml-lines.ts';

const SECTIONS = ['ClientTLSInfo', 'PeerTLSInfo'];
const KEY = 'CRLFile';

function namesList(lines: readonly string[], section: string, path: string): boolean {
  const { start, count } = spanOf(lines, section);
  const own = lines.slice(start, start + count).filter((text) => !/^\s*#/.test(text));
  return own.some((text) => text.includes(KEY) && text.includes(path));
}

/** The ports, of two, on which an etcd with this configuration checks the list at `path`. */
export const portsWithList = (text: string, path: string): number =>
  SECTIONS.filter((section) =>
    namesList(text.split('\n'), section, JSON.stringify(path).slice(1, -1)),
  ).length;

export const usesRevocationList = (folder: NodeFolder): boolean =>
  portsWithList(folder.readConfig() ?? '', folder.revocationListPath) > 0;

/** A section's other keys stay, and so does a list that the operator has named there. */
export function withListKeys(text: string, path: string): string {
  const lines = text.trimEnd().split('\n');
  for (const section of SECTIONS) {
    if (namesList(lines, section, '')) continue;
    const { start, count } = spanOf(lines, section);
    const first = lines[start] ?? '';
    const pair = JSON.stringify({ [KEY]: path }).slice(0, -1);
    if (/^[^#]*\{/.test(first)) {
      lines[start] = first.replace(/\{(\s*\})?/, (_, end) => `${pair}${end ? '}' : ','}`);
    } else if (count > 1) {
      const indent = lines.slice(start + 1).flatMap((any) => /^ +(?=[^\s#])/.exec(any) ?? [])[0];
      lines.splice(start + 1, 0, `${indent ?? ''}${line(KEY, path)}`);
    } else {
      lines.splice(start, count, line(section, { [KEY]: path }));
    }
  }
  return `${lines.join('\n')}\n`;
}
