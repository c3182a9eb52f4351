import type { Command } from '../command.ts';

export const command: Command = {
  usage: 'explain',
  description: 'Not built yet.',
  flags: [],
  run: () => Promise.reject(new Error('explain is not built yet')),
};
