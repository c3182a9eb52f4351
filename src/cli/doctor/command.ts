import type { Command } from '../command.ts';

export const command: Command = {
  usage: 'doctor',
  description: 'Not built yet.',
  flags: [],
  run: () => Promise.reject(new Error('doctor is not built yet')),
};
