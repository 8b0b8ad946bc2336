import type { IncomingMessage } from 'node:http';
import {
  Injectable,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';

export interface User {
  id: number;
}

export type SignedInRequest = IncomingMessage & { user?: User };

/** Stands in for an identity provider. */
const USERS = new Map<string | undefined, User>([
  ['Bearer ann', { id: 1 }],
  ['Bearer bob', { id: 2 }],
]);

@Injectable()
export class AuthGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context.switchToHttp().getRequest<SignedInRequest>();
    request.user = USERS.get(request.headers.authorization);
    if (!request.user) throw new UnauthorizedException();
    return true;
  }
}
