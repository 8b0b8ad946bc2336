import { ApiProperty } from '@nestjs/swagger';
import { Field, IsIdentifier, IsIntBetween } from '../common/index.js';

const DAY_MS = 86_400_000;

export class AcquireDto {
  @Field('The lock frees itself after this long.') @IsIntBetween(1, DAY_MS) ttl_ms!: number;
  @Field('How long to wait for a held lock.') @IsIntBetween(0, 30_000) wait_ms = 0;
}

export class ReleaseDto {
  @Field('As given when the lock was acquired.') @IsIdentifier() token!: string;
}

export class ExtendDto extends ReleaseDto {
  @Field('Keep the lock for at least this long from now.') @IsIntBetween(1, DAY_MS) ttl_ms!: number;
}

export class Grant {
  @ApiProperty({ description: 'The secret that extends and releases the lock.' }) token!: string;

  @ApiProperty({ type: 'integer', description: 'Greater than that of every earlier holder.' })
  fence!: number;

  @ApiProperty({
    type: 'integer',
    description: 'The lock lasts at least `waited_ms` + `ttl_ms` from when the request was sent.',
  })
  waited_ms!: number;
}
