import { ApiProperty } from '@nestjs/swagger';
import { IsIn, IsOptional } from 'class-validator';
import { isBuiltInName } from '../access/index.js';
import { constraintOf, Field, identifier, IsList } from '../common/index.js';
import { SCOPES, type Scope } from '../config/index.js';

const MAX_PREFIXES = 20;

const isTrimmed = (value: unknown): value is string =>
  identifier.accepts(value) && (value as string).trim() === value;

const IsName = constraintOf('isKeyName', {
  ...identifier,
  expects:
    'text of 1 to 255 characters, with no space at either end and no invisible character, and not "guest" or like "admin-1a2b", which the history uses for other callers',
  accepts: (value) =>
    isTrimmed(value) &&
    !/\p{Default_Ignorable_Code_Point}/u.test(value) &&
    !isBuiltInName(value.normalize('NFKC').toLowerCase()),
});

const IsPrefix = constraintOf('isKeyPrefix', {
  ...identifier,
  expects:
    'the start of a key, such as "billing:", of 1 to 255 characters, with no space at either end and no * at its end',
  accepts: (value) => isTrimmed(value) && !value.endsWith('*'),
});

export class CreateKeyDto {
  @Field('The `actor` in the history. Keys of one name share their idempotency keys.', 'billing')
  @IsName()
  name!: string;

  @Field('Each scope includes those before it.') @IsIn(SCOPES) scope!: Scope;

  @Field('It reaches only names that start with one of these. Not for `admin`.', ['billing:'])
  @IsOptional()
  @IsList(MAX_PREFIXES)
  @IsPrefix({ each: true })
  prefixes?: string[];
}

const SCOPE = ApiProperty({ enum: SCOPES, example: 'write' });
const PREFIXES = ApiProperty({
  type: [String],
  nullable: true,
  description: 'Null for a key that reaches everything.',
  example: ['billing:'],
});

export class StoredKey {
  @ApiProperty({ format: 'uuid' }) readonly id!: string;
  @ApiProperty({ example: 'billing' }) readonly name!: string;
  @SCOPE readonly scope!: Scope;
  @PREFIXES readonly prefixes!: readonly string[] | null;
  @ApiProperty({ format: 'date-time' }) readonly created_at!: string;
}

export class CreatedKey extends StoredKey {
  @ApiProperty({ description: 'Shown only this once.', example: 'numinfo_…' })
  readonly secret!: string;
}

export class KeyList {
  @ApiProperty({ type: [StoredKey], description: 'Oldest first.' })
  readonly items!: readonly StoredKey[];
}

export class CurrentKey {
  @ApiProperty({ type: String, nullable: true, description: 'Null where no key is in use.' })
  readonly name!: string | null;

  @SCOPE readonly scope!: Scope;
  @PREFIXES readonly prefixes!: readonly string[] | null;

  @ApiProperty({ description: 'Whether the service has `API_KEYS`.' })
  readonly keys_in_use!: boolean;
}
