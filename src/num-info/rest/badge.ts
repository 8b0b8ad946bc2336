import { makeBadge } from 'badge-maker';
import { IsIn, IsOptional, Matches } from 'class-validator';
import { Field, IsText } from '../../common/index.js';
import type { View } from '../../http/index.js';
import type { Counter } from '../num-info.entity.js';

const STYLES = ['flat', 'flat-square', 'plastic', 'for-the-badge', 'social'] as const;
const COLORS = ['blue', 'brightgreen', 'green', 'yellow', 'orange', 'red', 'grey', 'lightgrey'];
const COLOR = new RegExp(`^(${COLORS.join('|')}|#?([0-9a-fA-F]{3}){1,2})$`);

/** XML cannot hold most of these even when escaped, and a badge has one line. */
const UNPRINTABLE = /[\p{Cc}\uFFFE\uFFFF]/gu;

export class BadgeDto {
  @Field("The counter's name by default, or else its key.") @IsOptional() @IsText() label?: string;

  @Field('The colour behind the number.')
  @Matches(COLOR, {
    message: `$property must be 3 or 6 hexadecimal digits, or one of ${COLORS.join(', ')}`,
  })
  color = 'blue';

  @Field('As on shields.io.') @IsIn(STYLES) style: (typeof STYLES)[number] = 'flat';
}

export function badgeOf({ name, info_key, info_num }: Counter, look: BadgeDto): string {
  const label = (look.label ?? (name.trim() || info_key)).replace(UNPRINTABLE, ' ');
  return makeBadge({ label, message: String(info_num), color: look.color, style: look.style });
}

/** Opened on its own, an SVG is a document of this origin, so it is allowed to run nothing. */
export const SVG: View = {
  type: 'image/svg+xml; charset=utf-8',
  headers: {
    'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
    'x-content-type-options': 'nosniff',
  },
  render: String,
};
