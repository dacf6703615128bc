// Stays an import. `dev install` runs it against the installed package.

import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { ConnectionMismatchError, Gate, NotReadyError, QingLongReadiness, whileOpen } from 'readygate';

// @ts-expect-error The types must say that `contract` is required.
assert.throws(() => new Gate({ servers: ['127.0.0.1:1'] }), /contract must be NAME@VERSION/);

// With two copies, `instanceof` would fail in an application that loads the package both ways.
const required = createRequire(import.meta.url)('readygate') as object;
assert.deepEqual({ ...required }, { ConnectionMismatchError, Gate, NotReadyError, QingLongReadiness, whileOpen });
