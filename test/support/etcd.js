import { getEtcd } from '../../scripts/lib/get-etcd.js';
import { Daemon } from './processes.js';

/** The `etcd` and `etcdctl` under test, and their `version`. `ETCD_BIN` chooses them. */
export const ETCD = await getEtcd();

/** A handle that has not been started, or with `entry` one for an etcd that the CLI started. */
export const etcdProcess = (configFile, options) =>
  new Daemon(ETCD.etcd, ['--config-file', configFile], options);

/** Starts etcd and returns at once, with `kill`, `freeze`, `thaw`, `restart` and `logTail`. */
export const startEtcd = (configFile, options) => etcdProcess(configFile, options).start();
