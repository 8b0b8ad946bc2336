import { Body, Controller, Get, Module, Param, ParseIntPipe, Patch, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { TypeOrmModule } from '@nestjs/typeorm';
import { Cached, FreshCacheModule } from '@numinfo/cache';
import { DataSource } from 'typeorm';
import { createCache } from './bento.js';
import { Category, Offer, Product, Review } from './entities.js';

const { PORT = '3000', CACHE = 'none', HTTP = 'fastify', DATABASE_URL, REDIS_URL } = process.env;
if (!DATABASE_URL || !REDIS_URL) throw new Error('Set DATABASE_URL and REDIS_URL');

const [PRODUCTS, PAGE] = [10_000, 20];
const bento = CACHE === 'bento' ? createCache(REDIS_URL) : undefined;
const cached: MethodDecorator = CACHE === 'fresh' ? Cached({ shared: true }) : () => undefined;
const random = (below: number) => 1 + Math.floor(Math.random() * below);

let loads = 0;

function read(key: string, load: () => Promise<unknown>) {
  const factory = () => (loads++, load());
  return bento ? bento.getOrSet({ key, factory }) : factory();
}

interface Run {
  call: 'update' | 'save';
  entity: 'Product' | 'Offer';
  callers: number;
  seconds: number;
}

@Controller()
class ProductsController {
  constructor(private readonly source: DataSource) {}

  @Get('products/:id')
  @cached
  one(@Param('id', ParseIntPipe) id: number) {
    return read(`one:${id}`, () => this.source.manager.findOneBy(Product, { id }));
  }

  @Get('products/:id/full')
  @cached
  full(@Param('id', ParseIntPipe) id: number) {
    const relations = { category: true, reviews: true };
    return read(`full:${id}`, () => this.source.manager.findOne(Product, { where: { id }, relations }));
  }

  @Get('pages/:page')
  @cached
  page(@Param('page', ParseIntPipe) page: number) {
    const options = { order: { id: 'ASC' }, skip: (page - 1) * PAGE, take: PAGE } as const;
    return read(`page:${page}`, () => this.source.manager.find(Product, options));
  }

  /** BentoCache is told exactly which three values to drop. */
  @Patch('products/:id')
  async reprice(@Param('id', ParseIntPipe) id: number) {
    await this.source.manager.update(Product, id, { price: random(1e9) });
    await bento?.deleteMany({ keys: [`one:${id}`, `full:${id}`, `page:${Math.ceil(id / PAGE)}`] });
  }

  @Get('loads')
  loads() {
    return { loads };
  }

  /** A closed loop of writes, with no HTTP in it. Gives the time that each took. */
  @Post('writes')
  async writes(@Body() { call, entity, callers, seconds }: Run) {
    const rows = this.source.getRepository<Offer>(entity);
    const endMs = performance.now() + seconds * 1000;
    const latenciesMs: number[] = [];
    const caller = async () => {
      for (let sentMs; (sentMs = performance.now()) < endMs; ) {
        const [id, price] = [random(PRODUCTS), random(1e9)];
        await (call === 'save' ? rows.save({ id, price }) : rows.update(id, { price }));
        latenciesMs.push(performance.now() - sentMs);
      }
    };
    await Promise.all(Array.from({ length: callers }, caller));
    return latenciesMs;
  }
}

const cache = { entities: [Category, Product, Review], redisUrl: REDIS_URL };

@Module({
  imports: [
    TypeOrmModule.forRoot({
      type: 'mysql',
      url: DATABASE_URL,
      entities: [Category, Product, Review, Offer],
      synchronize: true,
    }),
    ...(CACHE === 'fresh' ? [FreshCacheModule.forRoot(cache)] : []),
  ],
  controllers: [ProductsController],
})
class AppModule {}

const adapter = HTTP === 'express' ? new ExpressAdapter() : new FastifyAdapter();
const app = await NestFactory.create(AppModule, adapter, { logger: ['error', 'warn'] });
process.once('SIGTERM', () => void app.close().then(() => process.exit()));
app.getHttpServer().keepAliveTimeout = 72_000;
await app.listen(Number(PORT), '127.0.0.1');
