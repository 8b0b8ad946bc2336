import { Module } from '@nestjs/common';
import { EntitiesModule } from 'numinfo';
import { CreateProducts } from './create-products.js';
import { Product } from './product.entity.js';
import { ProductsController } from './products.controller.js';

@Module({
  imports: [EntitiesModule.forFeature([Product], { migrations: [CreateProducts] })],
  controllers: [ProductsController],
})
export class ProductsModule {}
