export * from './tallies.module.js';
export * from './tallies.service.js';
export { Tally, TallyResult } from './tally.dto.js';
