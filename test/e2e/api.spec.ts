import { stacks } from '../support/index.js';
import { access } from './api/access.js';
import { badInput } from './api/bad-input.js';
import { caching } from './api/caching.js';
import { counters } from './api/counters.js';
import { fuzzing } from './api/fuzzing.js';
import { idempotency } from './api/idempotency.js';
import { increments } from './api/increments.js';
import { model } from './api/model.js';
import { queries } from './api/queries.js';
import { recipes } from './api/recipes.js';
import { clear, deploy, site } from './api/site.js';
import { transactions } from './api/transactions.js';
import { watch } from './api/watch.js';
import { wire } from './api/wire.js';

// One file runs every topic, so that they all share two instances.
describe.each(stacks)('the API on $name', (stack) => {
  beforeAll(() => deploy(stack));
  afterEach(clear);
  afterAll(() => Promise.all([site.open.kill(), site.keyed.kill()]));

  describe('counters', counters);
  describe('increments', increments);
  describe('queries', queries);
  describe('transactions', transactions);
  describe('caching', caching);
  describe('idempotency', idempotency);
  describe('watch', watch);
  describe('access', access);
  describe('bad input', badInput);
  describe('on the wire', wire);
  describe('recipes', recipes);
  describe('model', model);
  describe('fuzzing', fuzzing);
});
