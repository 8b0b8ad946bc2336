import { ApiProperty } from '@nestjs/swagger';
import { Field, IsIntBetween, IsText } from '../common/index.js';

const count = (description: string) => ApiProperty({ type: 'integer', description });
const percentile = (share: string) =>
  ApiProperty({
    type: Number,
    nullable: true,
    description: `The upper bound of the bucket that holds ${share} percentile, and 10,000 at most. Null if nothing was timed.`,
  });

export class Traffic {
  @ApiProperty({ description: 'Requests a second.' }) readonly rate!: number;
  @count('Answers of 4xx.') readonly refused!: number;
  @count('Answers of 5xx.') readonly failed!: number;
  @percentile('the 50th') readonly p50_ms!: number | null;
  @percentile('the 99th') readonly p99_ms!: number | null;
}

export class RouteTraffic extends Traffic {
  @ApiProperty({ example: 'GET' }) readonly method!: string;
  @ApiProperty({ example: '/v1/num-infos/key/:key' }) readonly route!: string;
}

export class TrafficStep extends Traffic {
  @ApiProperty({ format: 'date-time', description: 'Its end.' }) readonly at!: string;
}

export class ReadLevels {
  @count('Reads that memory answered.') readonly memory!: number;
  @count('Reads that Redis answered.') readonly redis!: number;
  @count('Reads that the database answered.') readonly database!: number;
}

export class Activity {
  @ApiProperty({ description: 'The host and port of the instance that answered.' })
  readonly instance!: string;

  @count('Instances and edges that hold leases. None do without Redis.') readonly members!: number;
  @ApiProperty() readonly total!: Traffic;
  @ApiProperty() readonly reads!: ReadLevels;

  @ApiProperty({ type: [RouteTraffic], description: 'Busiest first.' })
  readonly routes!: RouteTraffic[];

  @ApiProperty({ type: [TrafficStep], description: 'The last 10 minutes, in steps of 5 s.' })
  readonly timeline!: TrafficStep[];
}

export class HotCountersDto {
  @Field('Only keys that start with this, taken literally.') @IsText() prefix = '';
  @Field('How many to give.') @IsIntBetween(1, 100) limit = 10;
}

export class HotCounter {
  @ApiProperty({ example: 'post:7:likes' }) readonly info_key!: string;

  @count("Never too high, and short by a thousandth of all the instance's writes at most.")
  readonly writes!: number;
}

export class HotCounterList {
  @ApiProperty({ type: [HotCounter], description: 'Most written first.' })
  readonly items!: HotCounter[];
}
