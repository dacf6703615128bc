// Compiles to require(). `dev install` runs it against the installed package.

import assert from 'node:assert/strict';
import { Gate, NotReadyError } from 'readygate';

// @ts-expect-error The types must say that `contract` is required.
assert.throws(() => new Gate({ servers: ['127.0.0.1:1'] }), /contract must be NAME@VERSION/);
assert.equal(new NotReadyError('unavailable').code, 'unavailable');
