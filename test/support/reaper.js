// Cleans up after a test process that died without doing so: reaper.js LEDGER FOLDER...
import { sweep } from './ledger.js';

const [ledger, ...folders] = process.argv.slice(2);
sweep(ledger, folders);
