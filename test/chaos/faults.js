// What goes wrong. `strike` gives the way to mend it, or nothing if its target was not there yet.
// The faults on etcd are drawn only where a majority is left, whatever the gate does meanwhile.

async function freeze(daemon) {
  if (!daemon?.running) return null;
  daemon.signal('SIGSTOP');
  return () => daemon.thaw();
}

const onReplica = (weight, strike) => ({ weight, target: 'replica', strike });
const onVoter = (weight, strike) => ({ weight, target: 'voter', strike });
const onJoiner = (weight, strike) => ({ weight, target: 'joiner', strike });
const onCommand = (weight, strike) => ({ weight, target: 'command', strike });
const partition = (fault) => ({ ...fault, partitions: true });

async function killEtcd(node, site) {
  if (!node.etcd?.running) return null;
  await node.etcd.kill();
  return async () => {
    await node.idle;
    if (!node.etcd.running) await site.join(node);
  };
}

export const FAULTS = {
  'kill a replica': onReplica(5, async (replica, site) => {
    await replica.daemon.kill();
    return () => site.startReplica(replica);
  }),
  'freeze a replica': onReplica(4, ({ daemon }) => freeze(daemon)),
  'partition a replica': partition(onReplica(3, ({ host }) => host.isolate())),
  'cut a replica from one voter': partition(
    onReplica(2, ({ host }, site) => site.voters[0].host.lose(host)),
  ),

  'kill a voter': onVoter(4, killEtcd),
  'freeze a voter': onVoter(4, ({ etcd }) => freeze(etcd)),
  'partition a voter': partition(onVoter(4, ({ host }) => host.isolate())),

  "kill a joiner's etcd": onJoiner(3, killEtcd),
  "freeze a joiner's etcd": onJoiner(3, ({ etcd }) => freeze(etcd)),
  'partition a joiner': partition(onJoiner(3, ({ host }) => host.isolate())),

  'kill a join command': onCommand(3, (node) => {
    let mend;
    node.downtime = new Promise((resolve) => (mend = resolve));
    node.command?.kill('SIGKILL');
    return mend;
  }),
  'freeze a join command': onCommand(2, ({ command }) => {
    command?.kill('SIGSTOP');
    return command && (() => command.kill('SIGCONT'));
  }),
};
