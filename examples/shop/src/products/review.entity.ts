import { Column, Entity, Index, ManyToOne, PrimaryGeneratedColumn, type Relation } from 'typeorm';
import { Product } from './product.entity';

@Entity()
export class Review {
  @PrimaryGeneratedColumn()
  id!: number;

  @Column()
  stars!: number;

  @Index()
  @ManyToOne(() => Product, (product) => product.reviews)
  product!: Relation<Product>;
}
