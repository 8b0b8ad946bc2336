import {
  Body,
  Controller,
  DefaultValuePipe,
  Get,
  Param,
  ParseIntPipe,
  Patch,
  Post,
  Query,
  UseGuards,
} from '@nestjs/common';
import { Cached } from '@numinfo/cache';
import { AuthGuard } from '../auth/auth.guard';
import { ProductsService } from './products.service';

@Controller('products')
export class ProductsController {
  constructor(private readonly products: ProductsService) {}

  @Get()
  @Cached({ shared: true })
  page(@Query('page', new DefaultValuePipe(0), ParseIntPipe) page: number) {
    return this.products.page(page);
  }

  @Get(':id')
  @Cached({ shared: true })
  one(@Param('id', ParseIntPipe) id: number) {
    return this.products.one(id);
  }

  @Get(':id/reviews')
  @Cached({ shared: true })
  withReviews(@Param('id', ParseIntPipe) id: number) {
    return this.products.withReviews(id);
  }

  @Post()
  @UseGuards(AuthGuard)
  create(@Body('name') name: string, @Body('price', ParseIntPipe) price: number) {
    return this.products.create(name, price);
  }

  @Patch(':id')
  @UseGuards(AuthGuard)
  reprice(@Param('id', ParseIntPipe) id: number, @Body('price', ParseIntPipe) price: number) {
    return this.products.reprice(id, price);
  }

  @Post(':id/reviews')
  @UseGuards(AuthGuard)
  review(@Param('id', ParseIntPipe) id: number, @Body('stars', ParseIntPipe) stars: number) {
    return this.products.review(id, stars);
  }
}
