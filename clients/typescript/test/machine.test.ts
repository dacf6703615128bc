import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { WatchResponse } from '../src/generated/readygate/v1/readiness';
import { localLease } from '../src/lease';
import { Machine, type State } from '../src/machine';
import { CONTRACT, EPOCH, lease, notReady, onTimeline, ready } from './support/messages';

const DRIFTED = 'schema_contract_invalid';
const RESTARTED = { epoch: { ...EPOCH, startedUnixMicros: '9007199254740992' } };

const name = (state: State) => (state.open ? 'open' : state.code);

/** A machine whose requests were all sent at 0. */
class Bench {
  readonly machine = new Machine();

  /** Open, on a lease from each of these addresses that ends at 4995. */
  static openOn(...addresses: string[]): Bench {
    const bench = new Bench();
    for (const address of addresses) bench.hear(0, address, ready());
    return bench;
  }

  /** The changes that a message makes. */
  hear(now: number, address: string, message: WatchResponse): string[] {
    return this.machine.receive(address, message, 0, now).map(name);
  }

  stateAt(now: number): string {
    this.machine.look(now);
    return name(this.machine.state);
  }
}

describe('time', () => {
  test('drift makes a time earlier on either side of the request, and 64-bit times are exact', () => {
    assert.deepEqual(localLease(lease(-1000, 4000), 100, 100), { began: 100 - 1001, ends: 100 + 3996 });
  });

  test('a lease counts from the request, however late it arrives', () => {
    const bench = new Bench();
    assert.deepEqual(bench.hear(4000, 'a', ready()), ['open']);
    assert.equal(bench.stateAt(4994), 'open');
    assert.equal(bench.stateAt(4995), 'lease_expired');
  });

  test('a lease from a server whose clock runs fast lasts no longer than its length', () => {
    const bench = new Bench();
    assert.deepEqual(bench.hear(35_000, 'a', ready(lease(38_000))), ['open']);
    assert.equal(bench.stateAt(39_990), 'open');
    assert.equal(bench.stateAt(40_000), 'lease_expired');
  });

  test('a lease that has ended on arrival opens nothing', () => {
    assert.deepEqual(new Bench().hear(5000, 'a', ready()), []);
  });
});

describe('a message', () => {
  test('does not hide a lapse that came before it', () => {
    const bench = Bench.openOn('a');
    assert.deepEqual(bench.hear(6000, 'a', ready(lease(5900))), ['lease_expired']);
    assert.deepEqual(bench.hear(7000, 'a', ready(lease(6900))), ['open']);
  });

  test('with a lower revision is ignored, unless the server has restarted', () => {
    const bench = new Bench();
    bench.hear(0, 'a', ready(lease(0), { revision: '9007199254740993' }));
    const stale = notReady(DRIFTED, { revision: '9007199254740992' });
    assert.deepEqual(bench.hear(1, 'a', stale), []);
    assert.deepEqual(bench.hear(2, 'a', { ...stale, serverRun: 2 }), [DRIFTED]);
  });

  test('that shows a skipped closing starts a new activation', () => {
    assert.deepEqual(Bench.openOn('a').hear(10, 'a', ready(lease(5), { closings: '1' })), ['closing_skipped', 'open']);
  });

  test('that is not ready accounts for one closing, and no more', () => {
    assert.deepEqual(Bench.openOn('a', 'b').hear(10, 'a', notReady('unavailable', { closings: '1' })), []);
    const skipped = Bench.openOn('a', 'b').hear(10, 'a', notReady('unavailable', { closings: '2' }));
    assert.deepEqual(skipped, ['unavailable']);
  });

  test('that shows a skipped closing voids the leases of the others', () => {
    const bench = Bench.openOn('a', 'b');
    bench.hear(100, 'a', notReady('unavailable', { closings: '2' }));
    bench.hear(200, 'b', ready(lease(50)));
    assert.notEqual(bench.stateAt(200), 'open');
  });

  test('from a slow new stream does not shorten a lease', () => {
    const bench = Bench.openOn('a');
    assert.deepEqual(bench.hear(100, 'a', ready(lease(-5000))), []);
    assert.equal(bench.stateAt(4994), 'open');
  });

  test('about another database disagrees with the others', () => {
    const other = ready(lease(1));
    if (other.verdict) other.verdict = { ...other.verdict, database: 'other' };
    assert.deepEqual(Bench.openOn('a').hear(2, 'b', other), ['topology_unsafe']);
  });

  test('accounts for no closing if the last was not ready either', () => {
    const bench = Bench.openOn('a', 'b');
    bench.hear(10, 'a', notReady('unavailable', { closings: '1' }));
    const skipped = bench.hear(20, 'a', notReady('unavailable', { closings: '2' }));
    assert.deepEqual(skipped, ['unavailable']);
  });

  test('from another run of the server has its own count of closings', () => {
    assert.deepEqual(Bench.openOn('a').hear(10, 'a', { ...ready(lease(5), { closings: '7' }), serverRun: 2 }), []);
  });

  test('is ready only if every part says so', () => {
    const partial = [
      WatchResponse.create(),
      ready(lease(5), { ready: false }),
      ready(lease(5), { ready: undefined }),
      ready(lease(5), { epoch: undefined }),
      { ...ready(), lease: undefined },
    ];
    for (const message of partial) assert.deepEqual(Bench.openOn('a', 'b').hear(10, 'a', message), ['empty_verdict']);
    assert.deepEqual(Bench.openOn('a').hear(10, 'a', ready(lease(5), { code: DRIFTED })), [DRIFTED]);
  });

  test('need not repeat the contract', () => {
    const bench = new Bench();
    bench.hear(0, 'a', { ...notReady('unavailable'), contract: CONTRACT });
    const [state] = bench.machine.receive('a', { ...ready(), contract: undefined }, 0, 10);
    assert.deepEqual(state?.open && state.grant.contract, CONTRACT);
  });

  for (const code of ['unavailable', 'contract_unknown']) {
    test(`of ${code} withdraws only its own lease`, () => {
      const bench = Bench.openOn('a', 'b');
      assert.deepEqual(bench.hear(10, 'a', notReady(code)), []);
      assert.deepEqual(bench.hear(20, 'b', notReady(code)), [code]);
    });
  }
});

describe('timelines', () => {
  test('a higher one drops the leases on lower ones, even from a message that is not ready', () => {
    assert.deepEqual(Bench.openOn('a').hear(10, 'b', ready(lease(5), onTimeline(2))), ['epoch_changed', 'open']);
    assert.deepEqual(Bench.openOn('a').hear(10, 'b', notReady('unavailable', onTimeline(2))), ['unavailable']);
  });

  test('a lower one holds no lease, but refuses nothing', () => {
    const bench = new Bench();
    bench.hear(0, 'a', ready(lease(0), onTimeline(2)));
    assert.deepEqual(bench.hear(4000, 'b', ready(lease(3900))), []);
    assert.equal(bench.stateAt(5000), 'topology_unsafe');
  });

  test('those of another cluster, and unknown ones, are not compared', () => {
    for (const epoch of [{ systemIdentifier: '42' }, { systemIdentifier: '' }, { timeline: 0 }]) {
      const bench = new Bench();
      bench.hear(0, 'a', ready(lease(0), onTimeline(2)));
      assert.deepEqual(bench.hear(10, 'a', ready(lease(5), { epoch: { ...EPOCH, ...epoch } })), [
        'epoch_changed',
        'open',
      ]);
    }
  });

  test('an accepted one lowers the highest, once for each id', () => {
    const restored = (began: number, id: string) => ready(lease(began), { acceptedTimeline: { id, timeline: 1 } });
    const bench = new Bench();
    bench.hear(0, 'a', ready(lease(0), onTimeline(3)));
    assert.deepEqual(bench.hear(10, 'a', restored(5, 'first')), ['epoch_changed', 'open']);
    bench.hear(20, 'a', ready(lease(15), onTimeline(2)));
    assert.deepEqual(bench.hear(30, 'a', restored(25, 'first')), ['topology_unsafe']);
    assert.deepEqual(bench.hear(40, 'a', restored(35, 'second')), ['open']);
  });
});

describe('a refusal', () => {
  test('closes at once, whether or not its code is known', () => {
    for (const code of [DRIFTED, 'newer_code'])
      assert.deepEqual(Bench.openOn('a', 'b').hear(10, 'a', notReady(code)), [code]);
  });

  test('outweighs a fresh lease, and takes it each time that it is repeated', () => {
    const bench = Bench.openOn('a', 'b');
    bench.hear(10, 'a', notReady(DRIFTED));
    assert.deepEqual(bench.hear(30, 'b', ready(lease(20))), []);
    bench.hear(40, 'a', notReady(DRIFTED));
    assert.deepEqual(bench.hear(50, 'a', notReady('unavailable')), ['unavailable']);
  });

  test('is undone only by an observation begun after it', () => {
    const bench = new Bench();
    bench.hear(999, 'a', notReady(DRIFTED));
    bench.hear(1500, 'a', ready(lease(1000)));
    assert.equal(bench.stateAt(1500), 'lease_expired');
    assert.deepEqual(bench.hear(1600, 'a', ready(lease(1001))), ['open']);
  });

  test('does not move the barrier by being repeated', () => {
    const bench = new Bench();
    bench.hear(10, 'a', notReady(DRIFTED));
    bench.hear(1000, 'a', notReady(DRIFTED));
    assert.deepEqual(bench.hear(1100, 'a', ready(lease(500))), ['open']);
  });

  test('ends with its stream', () => {
    const bench = new Bench();
    bench.hear(10, 'a', notReady(DRIFTED));
    bench.hear(30, 'b', ready(lease(20)));
    assert.deepEqual(bench.machine.disconnect('a', 40).map(name), ['open']);
  });
});

describe('settling', () => {
  test('the gate starts closed', () => {
    assert.equal(new Bench().stateAt(0), 'lease_expired');
  });

  test('a lease outlives its stream, and its address', () => {
    for (const end of ['disconnect', 'retire'] as const) {
      const bench = Bench.openOn('a');
      assert.deepEqual(bench.machine[end]('a', 10), []);
      assert.equal(bench.stateAt(4994), 'open');
      assert.equal(bench.stateAt(4995), 'lease_expired');
    }
  });

  test('the latest lease keeps the same activation going, and is the deadline', () => {
    const bench = Bench.openOn('a');
    assert.deepEqual(bench.hear(1000, 'b', ready(lease(1000))), []);
    assert.equal(bench.machine.deadline, 5994);
    assert.deepEqual(bench.machine.look(5993), []);
  });

  test('losing the last lease raises the barrier, even along with a skipped closing', () => {
    for (const closings of ['1', '2']) {
      const bench = Bench.openOn('a');
      bench.hear(100, 'a', notReady('unavailable', { closings }));
      bench.hear(110, 'b', ready(lease(90)));
      assert.equal(bench.stateAt(110), 'unavailable');
    }
  });

  test('leases that disagree close the gate until one of them ends', () => {
    const bench = Bench.openOn('a');
    assert.deepEqual(bench.hear(1000, 'b', ready(lease(900), RESTARTED)), ['topology_unsafe']);
    assert.equal(bench.stateAt(4995), 'open');
  });

  test('a restart of PostgreSQL starts a new activation', () => {
    assert.deepEqual(Bench.openOn('a').hear(10, 'a', ready(lease(5), RESTARTED)), ['epoch_changed', 'open']);
  });

  test('the code is a refusal before a disagreement, and that before an abstention', () => {
    const bench = new Bench();
    bench.hear(0, 'c', notReady(DRIFTED));
    bench.hear(10, 'a', ready(lease(5)));
    bench.hear(10, 'b', ready(lease(5), RESTARTED));
    assert.equal(bench.stateAt(10), DRIFTED);
    assert.deepEqual(bench.hear(20, 'c', notReady('unavailable')), ['topology_unsafe']);
    assert.equal(bench.stateAt(5000), 'unavailable');
  });

  test('the code comes only from an address that still has a stream', () => {
    for (const end of ['disconnect', 'retire'] as const) {
      for (const message of [notReady(DRIFTED), notReady('unavailable'), ready(lease(5))]) {
        const bench = new Bench();
        bench.hear(0, 'a', notReady('contract_unknown', onTimeline(2)));
        bench.hear(10, 'b', message);
        bench.machine[end]('b', 20);
        assert.equal(bench.stateAt(20), 'contract_unknown');
        assert.deepEqual(bench.machine[end]('a', 30).map(name), ['lease_expired']);
        assert.deepEqual(bench.hear(40, 'a', notReady('unavailable')), ['unavailable']);
      }
    }
  });
});

test('an activation ends when no server that is left names one of its standbys', () => {
  const naming = (...addresses: string[]) =>
    ready(lease(0), { standbys: addresses.map((address) => ({ address, startedUnixMicros: '1' })) });
  const bench = new Bench();
  assert.deepEqual(bench.hear(0, 'a', naming('one', 'two')), ['open']);
  assert.deepEqual(bench.hear(0, 'b', naming('two')), []);
  assert.deepEqual(bench.hear(1, 'a', notReady('unavailable')), ['epoch_changed', 'open']);
});
