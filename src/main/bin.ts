import manifest from '../../package.json' with { type: 'json' };
import type { Wiring } from '../cli/command.ts';
import { runCli } from '../cli/program.ts';
import { keepHeapSmall } from './small-heap.ts';

const wiring: Wiring = {
  keepHeapSmall,
  serve: async (options) => (await import('./server.ts')).serve(options),
  openLocalGate: async (dir) => (await import('./local-gate.ts')).openLocalGate(dir),
  openLocalSnapshots: async (dir) => (await import('./local-snapshots.ts')).openLocalSnapshots(dir),
  checkRotation: async (dir) => (await import('./local-rotation.ts')).checkRotation(dir),
  viewFromNode: async (...args) => (await import('./node-view.ts')).viewFromNode(...args),
};

// `joingate events | head -1` closes the pipe early, which is no failure of ours.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

process.exitCode = await runCli(process.argv.slice(2), wiring, manifest.version);
