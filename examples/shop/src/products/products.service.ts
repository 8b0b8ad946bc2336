import { Injectable, NotFoundException } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Repository } from 'typeorm';
import { Product } from './product.entity';
import { Review } from './review.entity';

const PAGE_SIZE = 10;

function found(product: Product | null): Product {
  if (!product) throw new NotFoundException();
  return product;
}

@Injectable()
export class ProductsService {
  constructor(
    @InjectRepository(Product) private readonly products: Repository<Product>,
    @InjectRepository(Review) private readonly reviews: Repository<Review>,
  ) {}

  page(page: number) {
    return this.products.find({ order: { id: 'ASC' }, skip: page * PAGE_SIZE, take: PAGE_SIZE });
  }

  async one(id: number) {
    return found(await this.products.findOneBy({ id }));
  }

  async withReviews(id: number) {
    return found(await this.products.findOne({ where: { id }, relations: { reviews: true } }));
  }

  create(name: string, price: number) {
    return this.products.save({ name, price });
  }

  async reprice(id: number, price: number) {
    await this.products.update(id, { price });
  }

  async review(id: number, stars: number) {
    return this.reviews.save({ product: await this.one(id), stars });
  }
}
