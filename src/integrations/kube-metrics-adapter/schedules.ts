import type { AssemblyContext, Feature } from '../../app/feature.ts';
import { readDefaultMode } from '../../app/resolution-flags.ts';
import { parseTimeZone } from '../../sources/schedule/calendar.ts';
import { createScheduleCollector } from '../../sources/schedule/collector.ts';
import { type Flags, usage } from '../../support/flags.ts';
import {
  createScalingScheduleCollector,
  type RawScalingSchedule,
  SCHEDULE_RESOURCES,
  type ScalingSchedule,
  type ScheduleDefaults,
  trimScalingSchedule,
  type WatchedSchedules,
} from './scaling-schedule.ts';
import { startScheduleController } from './schedule-controller.ts';

const WINDOW = 'scaling-schedule-default-scaling-window';
const STEPS = 'scaling-schedule-ramp-steps';
const ZONE = 'scaling-schedule-default-time-zone';
const TOLERANCE = 'horizontal-pod-autoscaler-tolerance';
const ADJUSTMENT = 'schedule-adjustment';

function readScheduleDefaults(flags: Flags): ScheduleDefaults {
  const zone = flags.text(ZONE) ?? '';
  return {
    rampMs: flags.duration(WINDOW) ?? 0,
    rampSteps: Math.floor(flags.number(STEPS, 1) ?? 1),
    // Checking a zone loads the time zone library.
    timeZone: flags.has(ZONE) ? usage(ZONE, () => parseTimeZone(zone, 'the value')) : zone,
  };
}

function watchSchedules(context: AssemblyContext): WatchedSchedules[] {
  const defaults = readScheduleDefaults(context.flags);
  const meaning = (schedule?: ScalingSchedule): string => JSON.stringify(schedule?.timetable ?? null);
  return SCHEDULE_RESOURCES.map((resource) => ({
    resource,
    watch: context.watcher.watch<RawScalingSchedule, ScalingSchedule>({
      resource,
      trim: (raw) => trimScalingSchedule(raw, defaults),
      onChange(next, previous) {
        if (meaning(next) !== meaning(previous)) context.invalidate((next ?? previous)?.namespace || undefined);
      },
      onState: () => context.invalidate(),
    }),
  }));
}

export const schedules: Feature = {
  flags: [
    { name: 'scaling-schedule', help: 'serve Object metrics of ScalingSchedules and ClusterScalingSchedules' },
    { name: WINDOW, value: 'DURATION', default: '10m', help: 'the ramp of a ScalingSchedule that sets none' },
    { name: STEPS, value: 'COUNT', default: '10', help: "the number of steps in a ScalingSchedule's ramp" },
    {
      name: ZONE,
      value: 'ZONE',
      default: 'Europe/Berlin',
      help: 'the time zone of a ScalingSchedule that names none',
    },
    {
      name: ADJUSTMENT,
      help: "raise a workload to a schedule's replicas when the HPA would ignore so small a change; on by default with --scaling-schedule",
    },
    {
      name: TOLERANCE,
      value: 'RATIO',
      default: '0.1',
      help: "the HPA controller's tolerance, for --schedule-adjustment",
    },
  ],
  assemble(context) {
    const { flags, services } = context;
    const enabled = flags.boolean('scaling-schedule');
    const adjusts = flags.has(ADJUSTMENT) ? flags.boolean(ADJUSTMENT) : enabled;
    const tolerance = flags.number(TOLERANCE) ?? 0;
    const kinds = enabled ? watchSchedules(context) : [];
    return {
      collectors: [
        createScheduleCollector(services),
        ...(enabled ? [createScalingScheduleCollector(services, kinds)] : []),
      ],
      watches: kinds.map(({ watch }) => watch),
      serve(runtime) {
        if (!enabled && !adjusts) return {};
        const { clock, logger } = services;
        const defaultMode = readDefaultMode(flags);
        return { stop: startScheduleController({ ...runtime, clock, logger, kinds, adjusts, tolerance, defaultMode }) };
      },
      close() {
        for (const { watch } of kinds) watch.stop();
      },
    };
  },
};
