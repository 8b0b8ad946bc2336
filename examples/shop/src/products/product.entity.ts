import { Column, Entity, OneToMany, PrimaryGeneratedColumn } from 'typeorm';
import { Review } from './review.entity';

@Entity()
export class Product {
  @PrimaryGeneratedColumn()
  id!: number;

  @Column()
  name!: string;

  /** In cents. */
  @Column()
  price!: number;

  @OneToMany(() => Review, (review) => review.product)
  reviews!: Review[];
}
