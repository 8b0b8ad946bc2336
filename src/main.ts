#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { main } from './cli/main.js';

// V8 would let the heap grow to four times what is live before it collects.
setFlagsFromString('--heap-growing-percent=30');

await main(process.argv.slice(2));
