import { CommanderError } from 'commander';
import { createProgram } from './program.ts';

// `stallwatch status | head` is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

// If our own log is a file on a full disk, we must live to tell the receivers of that disk.
process.stderr.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = (await import('./failure.ts')).reportFailure(error);
}
