import { invalid } from '#cache';
import { shown } from './row.js';

const PLAIN = /^[+-]?\d+$/;
const ROUNDED = /^[+-]?[\d.,]+e[+-]?\d+$/i;
/** 1,234 is a thousand and more in one country, and a fraction in the next. */
const AMBIGUOUS = /^[+-]?\d{1,3}[.,]\d{3}$/;
/** Digits, maybe in groups, and maybe with a fraction of zeros after another mark than the groups'. */
const WHOLE = /^([+-]?(?:\d+|[1-9]\d{0,2}([.,'’\s_])(?:\d{2,3}\2)*\d{3}))(?:([.,])0+)?$/;

/** The digits of a whole number, as a spreadsheet may have written it. */
export function digitsIn(cell: string): string {
  if (PLAIN.test(cell)) return cell;
  const text = cell.replace(/^'/, '').replace('−', '-').trim();
  const refuse = (why: string) => invalid('info_num', `is ${shown(cell)}, ${why}`);
  if (ROUNDED.test(text)) {
    throw refuse('which a spreadsheet has rounded. Format that column as text, and fill it again');
  }
  if (AMBIGUOUS.test(text)) throw refuse('which may be a fraction. Write plain digits');
  const [, whole, groupMark, fractionMark] = WHOLE.exec(text) ?? [];
  if (whole === undefined || (groupMark && groupMark === fractionMark))
    throw refuse('which is not a whole number');
  return whole.replace(/[^\d-]/g, '');
}
