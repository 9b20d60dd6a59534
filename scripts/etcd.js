// Prints the path of a usable etcd, fetching one if need be: node scripts/etcd.js [3.4 | 3.5]
import { getEtcd } from './lib/get-etcd.js';

try {
  console.log((await getEtcd({ series: process.argv[2], say: console.error })).etcd);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
