import { ApiProperty } from '@nestjs/swagger';
import { Field, identifier, integer } from '../common/index.js';

const TTL = integer(1, 86_400_000);

export class AcquireDto {
  @Field(TTL, { description: 'The lock frees itself after this long.' }) ttl_ms!: number;
  @Field(integer(0, 30_000), { description: 'How long to wait for a held lock.' }) wait_ms = 0;
}

export class ReleaseDto {
  @Field(identifier, { description: 'As given when the lock was acquired.' }) token!: string;
}

export class ExtendDto extends ReleaseDto {
  @Field(TTL, { description: 'Keep the lock for at least this long from now.' }) ttl_ms!: number;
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
