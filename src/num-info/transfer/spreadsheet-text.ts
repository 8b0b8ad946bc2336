// A spreadsheet runs a cell that looks like a formula, and converts one that looks like a number, a
// date or a truth value, however it is quoted. An apostrophe before it keeps it text.

const FORMULA = /^[\s=+\-@#]/;
const MONTHS =
  /jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t(ember)?)?|oct(ober)?|(nov|dec)(ember)?|[ap]m/gi;
const NUMERIC = /^[\d\s.,:/%$€£()e+-]+$/i;

const isMisread = (text: string) => {
  const bare = text.replace(/^'+/, '');
  if (FORMULA.test(bare) || /^(true|false)$/i.test(bare)) return true;
  return /\d/.test(bare) && NUMERIC.test(bare.replace(MONTHS, ''));
};

export const protect = (text: string) => (isMisread(text) ? `'${text}` : text);

/** Takes off only an apostrophe that `protect` would have put there. */
export const unprotect = (cell: string) =>
  cell.startsWith("'") && isMisread(cell) ? cell.slice(1) : cell;
