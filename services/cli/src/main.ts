import { CommanderError } from 'commander';
import { createProgram } from './program.ts';

// `stallwatch status | head` is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

// If standard error is a file on a full disk, writing to it fails. Survive that, to tell the receivers.
process.stderr.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = (await import('./failure.ts')).reportFailure(error);
}
