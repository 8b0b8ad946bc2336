import type { INestApplication } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import request from 'supertest';
import { AppModule } from '../src/app.module';

describe('the shop', () => {
  let app: INestApplication;
  const http = () => request(app.getHttpServer());
  const as = (user: string) => ({ authorization: `Bearer ${user}` });
  const tea = { id: 1, name: 'Tea', price: 350 };

  beforeEach(async () => {
    const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
    app = await module.createNestApplication().init();
    await http().post('/products').set(as('ann')).send(tea).expect(201);
  });

  afterEach(() => app.close());

  it('shows a new price', async () => {
    await http().get('/products/1').expect(200, tea);
    await http().patch('/products/1').set(as('ann')).send({ price: 400 }).expect(200);
    await http()
      .get('/products/1')
      .expect(200, { ...tea, price: 400 });
  });

  it('takes a review from a form', async () => {
    await http().get('/products/1').expect(200, tea);
    await http()
      .get('/products/1/reviews')
      .expect(200, { ...tea, reviews: [] });
    await http().post('/products/1/reviews').set(as('bob')).send('stars=4').expect(201);
    await http()
      .get('/products/1/reviews')
      .expect(200, { ...tea, reviews: [{ id: 1, stars: 4 }] });
  });

  it('shows each user their own orders', async () => {
    await http().post('/orders').set(as('ann')).send({ productId: 1 }).expect(201);
    await http()
      .get('/orders')
      .set(as('ann'))
      .expect(200, [{ id: 1, userId: 1, product: tea }]);
    await http().get('/orders').set(as('bob')).expect(200, []);
    await http().get('/orders').expect(401);
  });

  it('refuses what is wrong', async () => {
    await http().get('/products/2').expect(404, { message: 'Not Found', statusCode: 404 });
    await http().get('/products/two').expect(400);
  });
});
