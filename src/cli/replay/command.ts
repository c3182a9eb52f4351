import type { Command } from '../command.ts';

export const command: Command = {
  usage: 'replay',
  description: 'Not built yet.',
  flags: [],
  run: () => Promise.reject(new Error('replay is not built yet')),
};
