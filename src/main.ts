#!/usr/bin/env node
import { StartError } from './config/index.js';
import { serve } from './serve.js';

try {
  await serve();
} catch (error) {
  console.error(error instanceof StartError ? `numinfo: ${error.message}` : error);
  process.exit(1);
}
