import { serve } from 'numinfo';
import { ProductsModule } from './products.module.js';

await serve({ imports: [ProductsModule] });
