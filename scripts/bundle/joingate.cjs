#!/bin/sh
':' //; exec node --use-openssl-ca "$0" "$@"

// The line above is for the shell, as not every `env` can pass Node a flag. The flag makes Node
// trust the system's CAs, and spares it the 30 ms that it takes to load its own.
// This file is CommonJS, as the loader of ES modules would add another 15 ms.

// Only a command that is given the gate's folder can need the gate's code, which is most of it.
const hasFolder = 'JOINGATE_DIR' in process.env || process.argv.some((a) => a.startsWith('--dir'));
require('./bundles/loader.cjs').load(hasFolder ? 'command' : 'remote');
