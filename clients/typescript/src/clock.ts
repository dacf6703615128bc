import { uptime } from 'node:os';

/** Time, in milliseconds from an arbitrary start. It never goes back, and it counts while the host is suspended. */
export interface Clock {
  now(): number;
  after(delayMs: number, action: () => void): Timer;
}

export interface Timer {
  cancel(): void;
}

/** The host's three clocks, in milliseconds. */
export interface HostClocks {
  /** Stops while the host is suspended. */
  monotonic(): number;
  /** Counts while it is suspended, but can be set. */
  wall(): number;
  /** Counts while it is suspended and cannot be set, but is coarse and costs a system call. */
  uptime(): number;
  /** How far two readings of `uptime` can stray from the truth. */
  readonly uptimeErrorMs: number;
}

const host: HostClocks = {
  monotonic: () => Number(process.hrtime.bigint()) / 1e6,
  wall: () => Date.now(),
  uptime: () => uptime() * 1000,
  // Linux gives hundredths of a second, and some other systems whole seconds.
  uptimeErrorMs: process.platform === 'linux' ? 20 : 1000,
};

/** Well above the wall clock's rounding. Smaller jumps are noticed once they add up to this. */
const WALL_JUMP_MS = 50;

/** setTimeout fires at once when given more. */
const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** The monotonic clock plus the time spent suspended, of which the wall clock is the hint and uptime the proof. */
export class SystemClock implements Clock {
  readonly #host: HostClocks;
  #wallLead: number;
  #uptimeLead: number;
  #suspendedMs = 0;

  constructor(clocks = host) {
    this.#host = clocks;
    this.#wallLead = clocks.wall() - clocks.monotonic();
    this.#uptimeLead = clocks.uptime() - clocks.monotonic();
  }

  now(): number {
    const monotonic = this.#host.monotonic();
    const wallLead = this.#host.wall() - monotonic;
    if (Math.abs(wallLead - this.#wallLead) > WALL_JUMP_MS) {
      this.#wallLead = wallLead;
      this.#addSuspendedTime();
    }
    return monotonic + this.#suspendedMs;
  }

  after(delayMs: number, action: () => void): Timer {
    const timeout = setTimeout(action, Math.min(Math.max(Math.ceil(delayMs), 0), LONGEST_DELAY_MS));
    return { cancel: () => clearTimeout(timeout) };
  }

  #addSuspendedTime(): void {
    const gained = this.#host.uptime() - this.#host.monotonic() - this.#uptimeLead;
    if (gained <= this.#host.uptimeErrorMs) return;
    this.#uptimeLead += gained;
    this.#suspendedMs += gained;
  }
}
