// Loaded into the adapter with --import. Each SIGUSR2 sets its wall clock to the next of these offsets.
const HOURS = [6, -6, 0];
const TrueDate = Date;
let offsetMs = 0;

globalThis.Date = class extends TrueDate {
  constructor(...parts) {
    super(...(parts.length > 0 ? parts : [TrueDate.now() + offsetMs]));
  }

  static now() {
    return TrueDate.now() + offsetMs;
  }
};

process.on('SIGUSR2', () => {
  offsetMs = HOURS.shift() * 3_600_000;
  console.log(JSON.stringify({ msg: 'jumped', offsetMs }));
});
