// The service with a module of one entity, which is what the chaos run's instances are.
import { Body, Controller, Get, Module, Param, Patch, Post, Put } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Cached, EntitiesModule, serve } from 'numinfo';
import { Column, Entity, In, PrimaryColumn, type QueryRunner, type Repository } from 'typeorm';

@Entity('item')
class Item {
  @PrimaryColumn('varchar') name!: string;
  @Column('varchar') family!: string;
  @Column('integer') amount!: number;
}

class CreateItems {
  readonly name = 'CreateItems1799020800000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`CREATE TABLE item (name VARCHAR(20) PRIMARY KEY,
      family VARCHAR(20) NOT NULL, amount INTEGER NOT NULL, INDEX (family))`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.dropTable('item');
  }
}

@Controller('items')
class ItemsController {
  constructor(@InjectRepository(Item) private readonly items: Repository<Item>) {}

  @Get(':name')
  @Cached({ shared: true })
  one(@Param('name') name: string) {
    return this.items.findOneByOrFail({ name });
  }

  @Get('of/:family')
  @Cached({ shared: true })
  list(@Param('family') family: string) {
    return this.items.findBy({ family });
  }

  @Get('of/:family/sum')
  @Cached({ shared: true })
  async sum(@Param('family') family: string) {
    return { sum: await this.items.sum('amount', { family }) };
  }

  @Put(':name')
  save(@Param('name') name: string, @Body() body: Omit<Item, 'name'>) {
    return this.items.save({ name, ...body });
  }

  @Patch(':name')
  async update(@Param('name') name: string, @Body('amount') amount: number) {
    await this.items.update({ name }, { amount });
  }

  @Post('increments')
  increment(@Body('names') names: string[]) {
    return this.items.manager.transaction(async (manager) => {
      for (const name of names.toSorted()) await manager.increment(Item, { name }, 'amount', 1);
      return manager.findBy(Item, { name: In(names) });
    });
  }
}

@Module({
  imports: [EntitiesModule.forFeature([Item], { migrations: [CreateItems] })],
  controllers: [ItemsController],
})
class ItemsModule {}

await serve({ imports: [ItemsModule] });
