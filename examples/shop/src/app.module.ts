import { Module } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { FreshCacheModule } from '@numinfo/cache';
import { OrdersModule } from './orders/orders.module';
import { ProductsModule } from './products/products.module';

const url = process.env.DATABASE_URL;

@Module({
  imports: [
    TypeOrmModule.forRoot({
      ...(url ? { type: 'mysql', url } : { type: 'better-sqlite3', database: ':memory:' }),
      autoLoadEntities: true,
      synchronize: true,
    }),
    FreshCacheModule.forRoot({ redisUrl: process.env.REDIS_URL }),
    ProductsModule,
    OrdersModule,
  ],
})
export class AppModule {}
