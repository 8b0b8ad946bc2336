import { hash, timingSafeEqual } from 'node:crypto';
import {
  Injectable,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';

const sha256 = (text: string) => hash('sha256', text, 'buffer');

/** Stands for your own sign-in. It lets nobody in until STAFF_TOKEN is set. */
@Injectable()
export class StaffGuard implements CanActivate {
  private readonly token = process.env.STAFF_TOKEN;

  canActivate(context: ExecutionContext): boolean {
    const given = context.switchToHttp().getRequest<FastifyRequest>().headers['x-staff-token'];
    if (this.token && typeof given === 'string') {
      if (timingSafeEqual(sha256(given), sha256(this.token))) return true;
    }
    throw new UnauthorizedException('Send the staff token as X-Staff-Token.');
  }
}
