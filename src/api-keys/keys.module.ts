import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { KeysController } from './keys.controller.js';
import { KeysService } from './keys.service.js';

/** Makes, lists and revokes stored API keys. `access` judges requests by them. */
@Module({ imports: [AccessModule], controllers: [KeysController], providers: [KeysService] })
export class KeysModule {}
