// package.spec.ts runs this among the shop's tests: on Nest 11, Express and TypeORM 0.3.
import {
  Body,
  Controller,
  createParamDecorator,
  Get,
  Headers,
  Post,
  Req,
  UploadedFile,
  UseInterceptors,
} from '@nestjs/common';
import { FileInterceptor } from '@nestjs/platform-express';
import { Test } from '@nestjs/testing';
import { Cached } from '@numinfo/cache';
import request from 'supertest';
import { DataSource } from 'typeorm';
import { AppModule } from '../src/app.module';
import { Product } from '../src/products/product.entity';

const Roles = createParamDecorator(
  (_, context) => new Set([context.switchToHttp().getRequest().headers.role]),
);

@Controller()
class ProbeController {
  constructor(private readonly source: DataSource) {}

  @Post('raw')
  raw(@Req() { rawBody }: { rawBody: Buffer }) {
    return String(rawBody);
  }

  @Post('upload')
  @UseInterceptors(FileInterceptor('file'))
  upload(@UploadedFile() file: { buffer: Buffer }, @Body('note') note: string) {
    return [String(file.buffer), note];
  }

  @Get('arguments')
  @Cached({ shared: true })
  async echo(@Roles() roles: Set<string>, @Headers('a') a?: string, @Headers('b') b?: string) {
    await this.source.manager.count(Product);
    return { role: [...roles][0], a, b };
  }
}

const envelope = (
  asked: { headers: { envelope?: string } },
  response: { json(data: unknown): unknown },
  next: () => void,
) => {
  const json = response.json.bind(response);
  if (asked.headers.envelope) response.json = (data: unknown) => json({ data });
  next();
};

const starting = Test.createTestingModule({ imports: [AppModule], controllers: [ProbeController] })
  .compile()
  .then((module) => module.createNestApplication({ rawBody: true }).use(envelope).init());
const http = async () => request((await starting).getHttpServer());

afterAll(async () => (await starting).close());

it('takes raw bodies and uploads', async () => {
  const { post } = await http();
  await post('/raw').type('json').send('{ "a": 1 }').expect(201, '{ "a": 1 }');
  const upload = post('/upload').field('note', 'hi').attach('file', Buffer.from('abc'), 'a.txt');
  await upload.expect(201, ['abc', 'hi']);
});

it('tells arguments apart by their place, and sets by their members', async () => {
  const { get } = await http();
  for (const status of [/miss/, /hit/]) {
    for (const headers of [{ a: 'x' }, { b: 'x' }, { role: 'staff' }, { role: 'guest' }]) {
      await get('/arguments').set(headers).expect(200, headers).expect('cache-status', status);
    }
  }
});

it('gives a hit to middleware that wraps json()', async () => {
  const { get } = await http();
  await get('/arguments?wrapped').expect({});
  await get('/arguments?wrapped')
    .expect('content-type', 'application/json; charset=utf-8')
    .expect({});
  await get('/arguments?wrapped')
    .set('envelope', '1')
    .expect({ data: {} })
    .expect('cache-status', /hit/);
});

it('is fresh after concurrent saves and after synchronize(true)', async () => {
  const [{ get }, source] = [await http(), (await starting).get(DataSource)];
  const names = ['a', 'b', 'c', 'd'];
  await get('/products').expect([]);
  await Promise.all(names.map((name) => source.manager.save(Product, { name, price: 1 })));
  expect((await get('/products')).body).toHaveLength(4);
  await source.synchronize(true);
  await get('/products').expect([]);
});
