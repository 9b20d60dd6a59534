import type { CommandSpec } from '../command.ts';

export const command: CommandSpec = {
  name: 'maintenance',
  summary: 'Take members down one at a time, and only when the cluster can spare them.',
  flags: [],
  example: 'joingate maintenance begin --node-dir /var/lib/joingate && systemctl reboot',
};
