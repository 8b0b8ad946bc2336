import * as fc from 'fast-check';
import { flatten, tokenize } from './tokens.js';

const typesOf = (text, parameters?) =>
  flatten(tokenize({ text, parameters })).map((it) => (it.type === 'value' ? it.value : it.type));

describe('tokenize', () => {
  it('puts parameters in their places, and lists for arrays', () => {
    expect(typesOf('a IN (?) AND `b` = ?;', [[1, 'x'], null])).toEqual([
      'word',
      'word',
      'group',
      1,
      'symbol',
      'x',
      'word',
      'name',
      'symbol',
      null,
    ]);
  });

  it('takes a keyword after a qualifier for a name', () => {
    expect(typesOf('t.where')).toEqual(['word', 'symbol', 'name']);
    expect(typesOf('1. FROM')).toEqual([1n, 'symbol', 'word']);
  });

  it.each<[string, unknown?]>([
    [String.raw`'a\' OR 1 -- '`],
    ['1 --1'],
    ['1 # comment'],
    ['/*! 1 */'],
    ['/*M! 1 */'],
    ['/* open'],
    ["'open"],
    ['`a``b`'],
    ['[a]'],
    ['1.0FROM t'],
    ['(1'],
    ['1)'],
    ['??', ['a']],
    ["'?' = ?", [1]],
    ['?', []],
    ['?', [1, 2]],
    ['?', [{ a: 1 }]],
    ['?', [[[1]]]],
    [':a', { a: 1 }],
  ])('gives up on %s with %j', (...[text, parameters]) => {
    expect(tokenize({ text, parameters })).toBeUndefined();
  });

  it('sees no SQL inside a string or a comment', () => {
    const piece = fc.constantFrom("''", '"', '`', '(', ')', ';', ' FROM t ', '-- ', '/* ', '#');
    const hidden = fc.array(piece).map((pieces) => pieces.join(''));
    const property = fc.property(hidden, (text) => {
      expect(typesOf(`a '${text}' /* ${text} */ b -- ${text}\n`)).toEqual(['word', text, 'word']);
    });
    fc.assert(property, { seed: 1 });
  });
});
