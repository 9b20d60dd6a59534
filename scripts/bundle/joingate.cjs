#!/bin/sh
':' //; exec node --use-openssl-ca "$0" "$@"

// The line above is for the shell, as not every `env` can pass Node a flag. The flag makes Node
// trust the system's CAs, and spares it the 30 ms that it takes to load its own.
// This file is CommonJS, as the loader of ES modules would add another 15 ms.
require('./bundles/loader.cjs').load(process.argv[2] === 'join' ? 'joiner' : 'command');
