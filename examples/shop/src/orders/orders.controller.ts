import { Body, Controller, Get, ParseIntPipe, Post, UseGuards } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Cached } from '@numinfo/cache';
import { Repository } from 'typeorm';
import { AuthGuard, type User } from '../auth/auth.guard';
import { CurrentUser } from '../auth/current-user.decorator';
import { Order } from './order.entity';

@Controller('orders')
@UseGuards(AuthGuard)
export class OrdersController {
  constructor(@InjectRepository(Order) private readonly orders: Repository<Order>) {}

  @Get()
  @Cached({ per: (request) => request.user.id })
  mine(@CurrentUser() user: User) {
    return this.orders.findBy({ userId: user.id });
  }

  @Post()
  place(@CurrentUser() user: User, @Body('productId', ParseIntPipe) id: number) {
    return this.orders.save({ userId: user.id, product: { id } });
  }
}
