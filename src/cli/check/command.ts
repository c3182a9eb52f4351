import type { Command } from '../command.ts';

export const command: Command = {
  usage: 'check',
  description: 'Not built yet.',
  flags: [],
  run: () => Promise.reject(new Error('check is not built yet')),
};
