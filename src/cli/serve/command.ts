import type { Command } from '../command.ts';

export const command: Command = {
  usage: 'serve',
  description: 'Not built yet.',
  flags: [],
  run: () => Promise.reject(new Error('serve is not built yet')),
};
