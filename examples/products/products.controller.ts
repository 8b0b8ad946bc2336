import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  ParseIntPipe,
  Post,
  Put,
  UseGuards,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import { InjectRepository } from '@nestjs/typeorm';
import { Cached, NoApiKey, NumInfoService } from 'numinfo';
import type { Repository } from 'typeorm';
import { ProductDto } from './product.dto.js';
import { Product } from './product.entity.js';
import { StaffGuard } from './staff.guard.js';

const notFound = (id: number) => new NotFoundException(`No product has the id ${id}.`);
const likesOf = (id: number) => `product:${id}:likes`;

@ApiTags('Products')
@ApiHeader({ name: 'X-Staff-Token', required: true })
@Controller('products')
@NoApiKey()
@UseGuards(StaffGuard)
@UsePipes(new ValidationPipe({ whitelist: true, forbidNonWhitelisted: true }))
export class ProductsController {
  constructor(
    @InjectRepository(Product) private readonly products: Repository<Product>,
    private readonly counters: NumInfoService,
  ) {}

  @Get()
  @Cached({ shared: true })
  newest() {
    return this.products.find({ order: { id: 'DESC' }, take: 100 });
  }

  @Get(':id')
  @Cached({ shared: true })
  async one(@Param('id', ParseIntPipe) id: number) {
    const product = await this.products.findOneBy({ id });
    if (!product) throw notFound(id);
    const likes = await this.counters.get(likesOf(id));
    return { product, likes: likes?.info_num ?? 0n };
  }

  @Post()
  create(@Body() product: ProductDto) {
    return this.products.save(product);
  }

  @Put(':id')
  @HttpCode(204)
  async replace(@Param('id', ParseIntPipe) id: number, @Body() product: ProductDto) {
    const { affected } = await this.products.update(id, product);
    if (!affected) throw notFound(id);
  }

  @Delete(':id')
  @HttpCode(204)
  async delete(@Param('id', ParseIntPipe) id: number) {
    const { affected } = await this.products.delete(id);
    if (!affected) throw notFound(id);
  }

  @Post(':id/likes')
  async like(@Param('id', ParseIntPipe) id: number) {
    if (!(await this.products.existsBy({ id }))) throw notFound(id);
    const { info_num } = await this.counters.increment(likesOf(id), { create: true });
    return { likes: info_num };
  }
}
