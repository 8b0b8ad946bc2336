import { createParamDecorator } from '@nestjs/common';
import type { SignedInRequest } from './auth.guard';

export const CurrentUser = createParamDecorator(
  (_: unknown, context) => context.switchToHttp().getRequest<SignedInRequest>().user,
);
