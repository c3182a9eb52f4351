import type { KubeObject } from '../../kube/objects.ts';
import { MetricError } from '../../support/errors.ts';
import { choice, list, object, type Schema, text } from '../../support/schema.ts';
import type { Kind } from '../integration.ts';
import { SCHEDULE_RESOURCES, trimScalingSchedule } from './scaling-schedule.ts';

const integer: Schema = { type: 'integer' };
const period = object(
  {
    startTime: text,
    endTime: text,
    days: list(choice('Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat')),
    timezone: text,
  },
  'startTime',
  'days',
  'timezone',
);
const schedule = object(
  { type: choice('OneTime', 'Repeating'), value: integer, durationMinutes: integer, date: text, endDate: text, period },
  'type',
  'value',
);
const SCHEDULE_SPEC = object({ scalingWindowDurationMinutes: integer, schedules: list(schedule) }, 'schedules');

function validate(raw: KubeObject): MetricError | undefined {
  // The defaults cannot make a schedule invalid, so any will do.
  const { timetable } = trimScalingSchedule(raw, { rampMs: 0, rampSteps: 1, timeZone: 'UTC' });
  return timetable instanceof MetricError ? timetable : undefined;
}

export const SCHEDULE_KINDS: readonly Kind[] = SCHEDULE_RESOURCES.map((resource) => ({
  resource,
  spec: SCHEDULE_SPEC,
  validate,
}));
