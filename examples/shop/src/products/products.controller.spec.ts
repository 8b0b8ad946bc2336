import { Test } from '@nestjs/testing';
import { ProductsController } from './products.controller';
import { ProductsService } from './products.service';

describe('ProductsController', () => {
  it('asks the service for a product', async () => {
    const one = jest.fn().mockResolvedValue({ id: 7 });
    const module = await Test.createTestingModule({
      controllers: [ProductsController],
      providers: [{ provide: ProductsService, useValue: { one } }],
    }).compile();

    expect(await module.get(ProductsController).one(7)).toEqual({ id: 7 });
    expect(one).toHaveBeenCalledWith(7);
  });
});
