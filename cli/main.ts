#!/usr/bin/env node
import { run } from './run';

// A reader that has seen enough, such as `head`, is no failure of ours. Any work that was started goes on.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(141);
});

void run(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
