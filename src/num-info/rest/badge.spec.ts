import * as fc from 'fast-check';
import { validated } from '../../common/index.js';
import { BadgeDto, badgeOf } from './badge.js';

const draw = (name: string, look = {}, info_num = 5n) =>
  badgeOf({ id: 1, name, info_key: 'the:key', info_num }, validated(BadgeDto, look));

const elementsOf = (svg: string) => svg.match(/<\/?\w*|="/g);

describe('a badge', () => {
  it('is labelled by the query, the name or else the key', () => {
    expect(draw('Likes', { label: 'Stars' })).toContain('<title>Stars: 5</title>');
    expect(draw('Likes', { label: '' })).toContain('<title>5</title>');
    expect(draw('Likes')).toContain('<title>Likes: 5</title>');
    expect(draw(' ')).toContain('<title>the:key: 5</title>');
  });

  it('takes a colour in any usual spelling, and refuses others by name', () => {
    expect(draw('a', { color: 'FF69B4' })).toContain('fill="#ff69b4"');
    expect(draw('a', { color: '#f00' })).toContain('fill="#f00"');
    expect(() => draw('a', { color: 'url(x)' })).toThrow(/^color must be/);
    expect(() => draw('a', { style: 'round' })).toThrow(/^style must be/);
  });

  it('has the same elements for any name, and every digit', () => {
    const unit = fc.oneof(
      fc.constantFrom(...'<>&"\'='),
      fc.string({ unit: 'binary', maxLength: 1 }),
    );
    fc.assert(
      fc.property(fc.string({ unit }), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (name, value) => {
        const svg = draw(`a${name}a`, {}, value);
        expect(elementsOf(svg)).toEqual(elementsOf(draw('a')));
        expect(svg).toContain(`>${value}</text>`);
        expect(svg).not.toMatch(/\p{Cc}|NaN/u);
      }),
      { seed: 6 },
    );
  });
});
