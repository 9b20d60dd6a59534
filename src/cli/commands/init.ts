import { SETTINGS } from '../../config/setting-table.ts';
import { parseSetting, shellWord, UsageError } from '../../core/input.ts';
import { isRancher, type ClusterKind } from '../../core/names.ts';
import { CA_FLAGS, readCaFlags, type CaFlags } from '../ca-flags.ts';
import { DIR_FLAG, JSON_FLAG, type CommandSpec } from '../command.ts';
import { settingFlag } from '../flags.ts';
import { printNote } from '../output/print.ts';

interface Flags extends CaFlags {
  dir: string;
  endpoints: string[];
  adopt?: string;
  ifAbsent?: boolean;
  tlsSan?: string[];
  peerCommonName?: string;
  allowClientsWithoutCerts?: boolean;
}

function nextSteps(kind: ClusterKind, dir: string): string[] {
  const serve = `  joingate serve --dir ${shellWord(dir)}`;
  if (kind === 'joingate') {
    return [
      'Start the gate, and make a token with which three hosts found the cluster:',
      serve,
      `  joingate token create --dir ${shellWord(dir)} --founders NAME=IP,NAME=IP,NAME=IP`,
    ];
  }
  return [
    `It adopts a ${kind} cluster, whose CAs stay where they are. Start the gate:`,
    // rke2 has port 9345 on its own hosts.
    kind === 'rke2' ? `${serve} --listen :9346` : serve,
    ...(isRancher(kind) ? ['Add --supervisor for stock servers to join through it.'] : []),
  ];
}

const notApplied = (flags: readonly string[]): string[] => [
  `Warning: The folder does not match ${flags.join(', ')}, and init never overwrites.`,
  '  To change a setting, edit joingate.yaml there. To change a CA, use "joingate ca set".',
];

export const command: CommandSpec = {
  name: 'init',
  summary: "Make the gate's folder, for a new cluster or one that exists. Needs no network.",
  flags: [
    DIR_FLAG,
    { ...settingFlag('endpoints'), required: true },
    {
      syntax: '--adopt <folder>',
      help: "an existing cluster's CAs: a k3s or rke2 data folder, or a kubeadm or cfssl PKI",
      rival: '--ca-cert',
    },
    ...CA_FLAGS,
    settingFlag('peerCommonName'),
    settingFlag('allowClientsWithoutCerts'),
    settingFlag('tlsSan'),
    { syntax: '--if-absent', help: 'succeed, and change nothing, if the folder has been made' },
    JSON_FLAG,
  ],
  example: 'joingate init --dir /etc/joingate --endpoints https://10.0.0.11:2379',
  async run(flags: Flags, invocation) {
    const { sourceOf, parse, report } = invocation;
    const read = (key: 'endpoints' | 'tlsSan'): string[] =>
      parseSetting(sourceOf(key), () => SETTINGS[key].read(flags[key] ?? []));
    const [endpoints, tlsSan] = [read('endpoints'), read('tlsSan')];
    if (endpoints.length === 0) {
      throw new UsageError(`${sourceOf('endpoints')} is empty. Give a member's client URL.`);
    }
    const peerCommonName = parse(
      'peerCommonName',
      flags.peerCommonName,
      SETTINGS.peerCommonName.read,
    );

    const { dir, allowClientsWithoutCerts } = flags;
    const options = {
      settings: {
        endpoints,
        ...(tlsSan.length > 0 && { tlsSan }),
        peerCommonName,
        allowClientsWithoutCerts,
      },
      adopt: flags.adopt,
      ...readCaFlags(flags, invocation),
    };
    const { existingFolder } = await import('../../config/folder/existing.ts');
    const existing = flags.ifAbsent ? existingFolder(dir, options) : null;
    if (existing) {
      const { folder, differs } = existing;
      if (differs.length > 0) printNote(notApplied(differs));
      const { kind, pin } = folder;
      report({ dir, kind, endpoints: existing.endpoints, pin, changed: false, differs }, [
        `${dir} has been made already. Nothing was changed.`,
      ]);
      return;
    }

    const { createFolder } = await import('../../config/folder/create.ts');
    const { kind, pin } = await createFolder(dir, options);
    report({ dir, kind, endpoints, pin, changed: true, differs: [] }, [
      `Made ${dir}. It holds secrets: keep it private, and back it up.`,
      ...nextSteps(kind, dir),
    ]);
  },
};
