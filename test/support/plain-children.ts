// tap adds its loaders to every process that a test starts, which would slow the adapter and distort its memory.
// .taprc runs this file before each test, to close both ways in: a hook on spawning, and NODE_OPTIONS.
import processOnSpawn from 'process-on-spawn';

processOnSpawn.removeAllListeners();
process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? '').replace(/"?--import=\S*@tapjs\S*/g, '').trim();
