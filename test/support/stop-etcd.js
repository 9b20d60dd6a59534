// The program behind STOP_ETCD. Its argument is the test's process list.
import { entries, signal } from './process-list.js';

const isTheNodes = ({ label }) => label.endsWith(process.env.JOINGATE_ETCD_CONFIG);
const entry = entries(process.argv[2]).findLast(isTheNodes);
if (entry) signal(entry, 'SIGTERM');
